"""Sends each request directly and through the proxy, and compares what both ends saw."""

import json
import subprocess
import unittest

from clients import (
    DIRECTORY,
    HTTP1_CLIENTS,
    Client,
    Observation,
    Request,
    open_connection,
    send_on_connection,
    send_with_curl,
    send_with_curl_http2,
    send_with_curl_http10,
    send_with_node,
    send_with_python,
)
from stack import Stack

# Hop-by-hop headers, and one that changes with the time.
UNCOMPARED_HEADERS = {"connection", "keep-alive", "transfer-encoding", "date"}
LARGE_BODY = "0123456789" * 300_000
REQUESTS = [
    Request("/a%2Fb//c?x=%20&y"),
    Request("/", "HEAD"),
    Request("/", "POST", body=""),
    Request("/", "PUT", {"Content-Type": "text/plain", "X-Long": "a" * 3000}, LARGE_BODY),
    Request("/", "DELETE", {"Authorization": "Bearer x", "Cookie": "a=1; b=2"}),
    Request("/", headers={"Host": "shop.example"}),
    Request("/many-headers"),
    *(Request(f"/status/{status}") for status in [204, 302, 304, 503]),
]


def normalize_headers(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Keeps the order only among values of one name, as HTTP does."""
    lowercase = [
        (name.lower(), value) for name, value in headers if name.lower() not in UNCOMPARED_HEADERS
    ]
    return sorted(lowercase, key=lambda header: header[0])


def normalize_observation(observation: Observation, port: int) -> str:
    view = {**vars(observation), "headers": normalize_headers(observation.headers)}
    if observation.body.startswith('{"method"'):
        seen_by_server = json.loads(observation.body)
        view["body"] = {**seen_by_server, "headers": normalize_headers(seen_by_server["headers"])}
    # The proxy answers an HTTP/1.0 request with that version in the status line.
    return json.dumps(view, indent=1).replace(f":{port}", ":PORT").replace("HTTP/1.0", "HTTP/1.1")


class HttpTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        cls.stack = stack = cls.enterClassContext(Stack())
        (stack.directory / "directory").mkdir()
        (stack.directory / "file.html").write_text(LARGE_BODY)
        cls.uvicorn = stack.start_uvicorn()
        cls.node = stack.start_node()
        cls.haproxy = stack.start_haproxy(cls.uvicorn)
        forwarding = f"""location / {{
            proxy_pass http://127.0.0.1:{cls.uvicorn};
            proxy_set_header Host $http_host;
            proxy_redirect off;
        }}"""
        cls.nginx = stack.start_nginx(forwarding)
        cls.nginx_http2 = stack.start_nginx(forwarding, is_http2=True)
        cls.nginx_files = stack.start_nginx("root .; gzip on;")
        cls.nginx_goaway = stack.start_nginx("keepalive_requests 25; return 200 ok;", is_http2=True)
        cls.proxy_ports = stack.start_proxy(
            cls.uvicorn,
            cls.node,
            cls.haproxy,
            cls.nginx,
            cls.nginx_http2,
            cls.nginx_files,
            cls.nginx_goaway,
        )

    def assert_same(self, send: Client, port: int, request: Request, expected: str = "") -> None:
        """`expected` must occur in the direct result. By default, that must have no error."""
        with self.subTest(client=send.__name__, port=port, request=repr(request)[:120]):
            proxy_port = self.proxy_ports[port]
            direct = normalize_observation(send(port, request), port)
            self.assertIn(expected or '"error": null', direct)
            self.assertEqual(direct, normalize_observation(send(proxy_port, request), proxy_port))

    def test_http1(self) -> None:
        for port in [self.uvicorn, self.nginx, self.haproxy]:
            for send in HTTP1_CLIENTS:
                for request in REQUESTS:
                    self.assert_same(send, port, request)
            self.assert_same(send_with_curl_http10, port, Request("/", "POST", body="x"))
            self.assert_same(
                send_with_curl, port, Request("/", "POST", {"Transfer-Encoding": "chunked"}, "abc")
            )

    def test_http2(self) -> None:
        for port in [self.nginx_http2, self.haproxy]:
            for request in REQUESTS:
                self.assert_same(send_with_curl_http2, port, request)

    def test_static_files(self) -> None:
        for send in HTTP1_CLIENTS:
            self.assert_same(
                send,
                self.nginx_files,
                Request("/file.html", headers={"Accept-Encoding": "gzip"}),
                "gzip",
            )
            self.assert_same(
                send,
                self.nginx_files,
                Request("/file.html", headers={"Range": "bytes=5-9"}),
                "56789",
            )
            # nginx writes its own port here, which would lead past the proxy.
            self.assert_same(
                send, self.nginx_files, Request("/directory"), "http://127.0.0.1:PORT/directory/"
            )

    def test_origin_answers_expect(self) -> None:
        for path, expected in [("/", "100 Continue"), ("/deny", "401")]:
            self.assert_same(
                send_with_curl,
                self.uvicorn,
                Request(path, "POST", {"Expect": "100-continue"}, "abc"),
                expected,
            )

    def test_unusual_responses(self) -> None:
        many_headers = {f"x-{index}": "1" for index in range(400)}
        for request, expected in [
            (Request("/hints"), "103 Early Hints"),
            (Request("/reason"), "Quite Fine"),
            (Request("/large-header"), "x-large"),
            (Request("/many-headers"), "x-299"),
            (Request("/", headers=many_headers), "true"),
            (Request("/trailers", headers={"TE": "trailers"}), '"1"'),
        ]:
            self.assert_same(send_with_curl, self.node, request, expected)

    def test_broken_responses(self) -> None:
        for path, curl_error, python_error in [
            ("/eof", "exit 52", "RemoteDisconnected"),
            ("/reset", "exit 56", "ConnectionResetError"),
            ("/cut", "exit 18", "IncompleteRead"),
        ]:
            self.assert_same(send_with_curl, self.node, Request(path), curl_error)
            self.assert_same(send_with_python, self.node, Request(path), python_error)
            self.assert_same(send_with_node, self.node, Request(path), '"error": "')

    def test_announced_close_reaches_the_client(self) -> None:
        for port in [self.node, self.proxy_ports[self.node]]:
            connection = open_connection(port)
            send_on_connection(connection, Request("/"))
            self.assertIsNotNone(connection.sock)
            send_on_connection(connection, Request("/close"))
            self.assertIsNone(connection.sock)

    def test_http10_keep_alive_is_granted_only_if_the_server_grants_it(self) -> None:
        request = Request("/directory", headers={"Connection": "keep-alive"})
        for server_port, expected in [(self.nginx_files, "keep-alive"), (self.uvicorn, "close")]:
            for port in [server_port, self.proxy_ports[server_port]]:
                headers = send_with_curl_http10(port, request).headers
                self.assertEqual(
                    [value for name, value in headers if name.lower() == "connection"], [expected]
                )

    def test_hop_by_hop_headers_are_removed(self) -> None:
        headers = {
            "Connection": "X-Hop",
            "X-Hop": "1",
            "Keep-Alive": "timeout=5",
            "Proxy-Connection": "close",
            "Proxy-Authorization": "x",
            "TE": "gzip, trailers",
            "Upgrade": "h2c",
        }
        seen = json.loads(
            send_with_python(self.proxy_ports[self.uvicorn], Request("/", headers=headers)).body
        )
        self.assertEqual(
            {name: value for name, value in seen["headers"] if name != "host"},
            {"accept-encoding": "identity", "te": "trailers"},
        )

    def test_goaway_loses_no_request(self) -> None:
        url = f"http://127.0.0.1:{self.proxy_ports[self.nginx_goaway]}"
        output = subprocess.check_output(["node", DIRECTORY / "http2-client.mjs", url], timeout=60)
        self.assertEqual(json.loads(output), {"200": 300})

    def test_injected_response_leaves_the_connection_usable(self) -> None:
        self.stack.add_fault(self.uvicorn, error=503)
        self.addCleanup(self.stack.remove_fault)
        connection = open_connection(self.proxy_ports[self.uvicorn])
        self.addCleanup(connection.close)
        for body in ["x", "x" * 20_000, LARGE_BODY] * 20:
            self.assertEqual(
                send_on_connection(connection, Request("/", "POST", body=body)).statuses,
                ["503 Service Unavailable"],
            )
        response = send_with_curl(
            self.proxy_ports[self.uvicorn], Request("/", "POST", {"Expect": "100-continue"}, "x")
        )
        self.assertEqual(
            (response.statuses, response.error), (["HTTP/1.1 503 Service Unavailable"], None)
        )
