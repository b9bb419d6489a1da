"""Records what clients see when a server dies. Usage: outage_observer.py SERVER_PORT READY_PORT

It listens on READY_PORT once its connections are open, and writes observed.json after the outage.
"""

import json
import socket
import sys
import time
from pathlib import Path

from clients import (
    HTTP1_CLIENTS,
    Request,
    open_connection,
    send_on_connection,
    send_with_curl_http2,
)


def read_until_closed(connection: socket.socket) -> str:
    try:
        return repr(connection.recv(1))
    except OSError as error:
        return type(error).__name__


def observe_outage(port: int, ready_port: int) -> None:
    in_flight = open_connection(port)
    in_flight.request("GET", "/never")
    idle = open_connection(port)
    # The server reads in order, so it has the first request once it has answered these.
    for _ in range(3):
        assert send_on_connection(idle, Request("/")).statuses == ["200 OK"]
    with socket.create_server(("127.0.0.1", ready_port)):
        observed = {
            "in flight": read_until_closed(in_flight.sock),
            "idle": read_until_closed(idle.sock),
        }
        for send in [*HTTP1_CLIENTS, send_with_curl_http2]:
            observed[send.__name__] = send(port, Request("/", "POST", body="x")).error
        Path("draft.json").write_text(json.dumps(observed))
        Path("draft.json").rename("observed.json")
        time.sleep(600)


if __name__ == "__main__":
    observe_outage(int(sys.argv[1]), int(sys.argv[2]))
