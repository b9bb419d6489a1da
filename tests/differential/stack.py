"""Starts real servers on loopback, and `tipover proxy` in front of them."""

import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from clients import DIRECTORY, TIMEOUT_SECONDS, Request, send_with_python

TIPOVER = os.environ.get("TIPOVER", "tipover")
# Below the ephemeral range, so that no outgoing connection takes a port before its server does.
PORT_CANDIDATES = (10_000 + (os.getpid() * 31 + index) % 20_000 for index in itertools.count())


def find_free_port() -> int:
    while True:
        port = next(PORT_CANDIDATES)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.01)


def build_uvicorn_command(port: int | str) -> list[str]:
    options = [
        "--app-dir",
        str(DIRECTORY),
        "--lifespan",
        "off",
        "--log-level",
        "error",
        "--http",
        "h11",
    ]
    return [sys.executable, "-B", "-m", "uvicorn", "echo_app:app", "--port", str(port), *options]


class Stack(ExitStack):
    """Kills its processes when it is closed. Each `start_` method of a server returns its port."""

    def __init__(self) -> None:
        super().__init__()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.api_port = find_free_port()

    def start_process(
        self, command: Sequence[str | Path], port: int | None = None
    ) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        if port is not None:
            wait_until(lambda: is_listening(port))
        return process

    def start_uvicorn(self) -> int:
        port = find_free_port()
        self.start_process(build_uvicorn_command(port), port)
        return port

    def start_node(self) -> int:
        port = find_free_port()
        self.start_process(["node", DIRECTORY / "origin.mjs", str(port)], port)
        return port

    def start_nginx(self, directives: str, is_http2: bool = False) -> int:
        port = find_free_port()
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        config = self.directory / f"nginx-{port}.conf"
        config.write_text(f"""
            daemon off; master_process off; pid nginx-{port}.pid; error_log stderr crit; events {{}}
            http {{
                access_log off; client_max_body_size 0;
                {" ".join(f"{kind}_temp_path .;" for kind in kinds)}
                server {{ listen 127.0.0.1:{port} {"http2" if is_http2 else ""}; {directives} }}
            }}""")
        self.start_process(["nginx", "-p", self.directory, "-c", config, "-e", "stderr"], port)
        return port

    def start_haproxy(self, backend_port: int) -> int:
        port = find_free_port()
        config = self.directory / "haproxy.cfg"
        lines = [
            "global",
            "maxconn 500",
            "defaults",
            "mode http",
            *(f"timeout {side} 60s" for side in ["connect", "client", "server"]),
        ]
        config.write_text(
            "\n".join(
                [
                    *lines,
                    "listen site",
                    f"bind 127.0.0.1:{port}",
                    f"server app 127.0.0.1:{backend_port}\n",
                ]
            )
        )
        self.start_process(["haproxy", "-db", "-f", config], port)
        return port

    def start_proxy(self, *upstream_ports: int, scheme: str = "http") -> dict[int, int]:
        """Returns the proxy's port for each upstream port. The service on port N is called `sN`."""
        proxy_ports = {port: find_free_port() for port in upstream_ports}
        lines = [f"service.caller.calls = {[f's{port}' for port in proxy_ports]}"]
        for port, proxy_port in proxy_ports.items():
            lines += [
                f"service.s{port}.url = '{scheme}://127.0.0.1:{port}'",
                f"link.caller.s{port}.listen = '127.0.0.1:{proxy_port}'",
            ]
        (self.directory / "stack.toml").write_text("\n".join(lines))
        self.start_process([TIPOVER, "proxy", "stack.toml", "--port", str(self.api_port)])
        wait_until(lambda: send_with_python(self.api_port, Request("/version")).error is None)
        return proxy_ports

    def add_fault(self, upstream_port: int, **settings: object) -> None:
        request = Request(
            "/tipover/faults/f", "PUT", body=json.dumps({"on": f"s{upstream_port}", **settings})
        )
        response = send_with_python(self.api_port, request)
        assert response.statuses == ["201 Created"], response

    def remove_fault(self) -> int:
        """Returns its hits."""
        hits = json.loads(send_with_python(self.api_port, Request("/tipover/faults/f")).body)[
            "hits"
        ]
        send_with_python(self.api_port, Request("/tipover/faults/f", "DELETE"))
        return int(hits)
