"""Compares `down`, `refuse` and `blackhole` with the failures that they stand for."""

import json
import socket
import sys
import unittest

from clients import DIRECTORY, Request, open_connection, send_on_connection, send_with_python
from stack import TIPOVER, Stack, build_uvicorn_command, find_free_port, is_listening, wait_until

OBSERVER = [sys.executable, "-B", str(DIRECTORY / "outage_observer.py")]


def read_observations(stack: Stack) -> dict[str, str]:
    path = stack.directory / "observed.json"
    wait_until(path.exists)
    return dict(json.loads(path.read_text()))


class OutageTest(unittest.TestCase):
    def test_down_is_like_a_kill(self) -> None:
        with Stack() as stack:
            port, ready_port = find_free_port(), find_free_port()
            server = stack.start_process(build_uvicorn_command(port), port)
            stack.start_process([*OBSERVER, str(port), str(ready_port)], ready_port)
            server.kill()
            expected = read_observations(stack)
        self.assertEqual(expected["send_with_python"], "ConnectionRefusedError")
        with Stack() as stack:
            (stack.directory / "down.toml").write_text(f"""
                duration = "2m"
                load.users = {{ to = "observer", rate = 1 }}
                service.observer.command = {[*OBSERVER, "{api.port}", "{port}"]}
                service.observer.calls = ["api"]
                service.api.command = {build_uvicorn_command("{port}")}
                fault.outage = {{ on = "api", at = "0s", down = true }}""")
            stack.start_process([TIPOVER, "run", "down.toml", "--live", "--logs", "logs"])
            self.assertEqual(read_observations(stack), expected)

    def test_link_refuses_while_its_upstream_does(self) -> None:
        for scheme in ["http", "tcp"]:
            with self.subTest(scheme), Stack() as stack:
                port = find_free_port()
                proxy_port = stack.start_proxy(port, scheme=scheme)[port]
                for _ in range(2):
                    self.assertEqual(
                        send_with_python(proxy_port, Request("/")).error, "ConnectionRefusedError"
                    )
                    server = stack.start_process(
                        ["node", DIRECTORY / "origin.mjs", str(port)], proxy_port
                    )
                    self.assertEqual(
                        send_with_python(proxy_port, Request("/")).statuses, ["200 OK"]
                    )
                    server.kill()
                    server.wait()
                    # The proxy accepts one connection, from which it learns of the outage.
                    self.assertIsNotNone(send_with_python(proxy_port, Request("/")).error)
                    wait_until(lambda proxy_port=proxy_port: not is_listening(proxy_port))

    def test_refuse_closes_the_port_and_idle_connections(self) -> None:
        for scheme in ["http", "tcp"]:
            with self.subTest(scheme), Stack() as stack:
                port = stack.start_node()
                proxy_port = stack.start_proxy(port, scheme=scheme)[port]
                idle = open_connection(proxy_port)
                stack.callback(idle.close)
                send_on_connection(idle, Request("/"))
                stack.add_fault(port, refuse=True)
                self.assertEqual(
                    send_with_python(proxy_port, Request("/")).error, "ConnectionRefusedError"
                )
                self.assertEqual(idle.sock.recv(1), b"")
                self.assertEqual(stack.remove_fault(), 1)
                self.assertEqual(send_with_python(proxy_port, Request("/")).statuses, ["200 OK"])

    def test_blackhole_drops_packets(self) -> None:
        for scheme in ["http", "tcp"]:
            with self.subTest(scheme), Stack() as stack:
                port = stack.start_node()
                proxy_port = stack.start_proxy(port, scheme=scheme)[port]
                idle = open_connection(proxy_port)
                stack.callback(idle.close)
                send_on_connection(idle, Request("/"))
                stack.add_fault(port, blackhole=True)
                with self.assertRaises(TimeoutError):
                    socket.create_connection(("127.0.0.1", proxy_port), timeout=0.3)
                stack.remove_fault()
                self.assertEqual(send_with_python(proxy_port, Request("/")).statuses, ["200 OK"])
                # The kernel reports this error only if nothing acknowledges the bytes.
                idle.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1500)
                idle.request("GET", "/")
                with self.assertRaisesRegex(TimeoutError, "Connection timed out"):
                    idle.getresponse()
