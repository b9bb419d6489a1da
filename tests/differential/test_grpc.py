"""Compares grpcio calls made directly and through the proxy."""

import json
import queue
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import grpc
from clients import DIRECTORY, TIMEOUT_SECONDS
from grpc_server import CALLER_COUNT
from stack import Stack, find_free_port

RETRY_POLICY = {
    "maxAttempts": 3,
    "initialBackoff": "0.01s",
    "maxBackoff": "0.01s",
    "backoffMultiplier": 1,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
SERVICE_CONFIG = json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": RETRY_POLICY}]})


def open_channel(port: int) -> grpc.Channel:
    options = [
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.enable_http_proxy", 0),
        ("grpc.service_config", SERVICE_CONFIG),
    ]
    return grpc.insecure_channel(f"127.0.0.1:{port}", options)


def call_unary(port: int, request: bytes = b"", method: str = "/echo/unary") -> dict[str, object]:
    with open_channel(port) as channel:
        call = channel.unary_unary(method).future(
            request, timeout=TIMEOUT_SECONDS, metadata=[("x-id", "1"), ("x-key-bin", b"\xff")]
        )
        response = None if call.exception() else call.result()
        metadata = [list(call.initial_metadata() or []), list(call.trailing_metadata() or [])]
        return {
            "code": call.code().name,
            "details": call.details(),
            "metadata": metadata,
            "response": response,
        }


class GrpcTest(unittest.TestCase):
    def setUp(self) -> None:
        self.stack = self.enterContext(Stack())
        self.port = find_free_port()
        self.server = self.stack.start_process(
            [sys.executable, "-B", DIRECTORY / "grpc_server.py", str(self.port)], self.port
        )
        self.proxy_port = self.stack.start_proxy(self.port)[self.port]

    def test_calls_are_the_same(self) -> None:
        for arguments, expected_code in [
            ((b"",), "OK"),
            ((b"x" * 3_000_000,), "OK"),
            ((b"fail",), "FAILED_PRECONDITION"),
            ((b"", "/echo/none"), "UNIMPLEMENTED"),
        ]:
            direct = call_unary(self.port, *arguments)
            self.assertEqual(direct["code"], expected_code)
            self.assertEqual(direct, call_unary(self.proxy_port, *arguments))

    def test_callers_do_not_share_a_stream_limit(self) -> None:
        for port in [self.port, self.proxy_port]:
            with ThreadPoolExecutor(CALLER_COUNT) as pool:
                results = pool.map(call_unary, [port] * CALLER_COUNT, [b"barrier"] * CALLER_COUNT)
                self.assertEqual({result["code"] for result in results}, {"OK"})

    def test_killed_server_is_unavailable(self) -> None:
        streams = []
        for port in [self.port, self.proxy_port]:
            requests: queue.Queue[bytes | None] = queue.Queue()
            self.addCleanup(requests.put, None)
            responses = self.enterContext(open_channel(port)).stream_stream("/echo/stream")(
                iter(requests.get, None), timeout=TIMEOUT_SECONDS
            )
            for message in [b"ping", b"pong"]:
                requests.put(message)
                self.assertEqual(next(responses), message)
            streams.append(responses)
        self.server.kill()
        self.assertEqual([stream.code().name for stream in streams], ["UNAVAILABLE"] * 2)
        self.assertEqual(
            [call_unary(port)["code"] for port in [self.port, self.proxy_port]], ["UNAVAILABLE"] * 2
        )

    def test_injected_status_is_what_an_http_server_would_cause(self) -> None:
        for status in [400, 401, 403, 404, 418, 429, 500, 502, 503, 504]:
            expected_code = call_unary(self.stack.start_nginx(f"return {status};", is_http2=True))[
                "code"
            ]
            self.stack.add_fault(self.port, error=status)
            result = call_unary(self.proxy_port)["code"], self.stack.remove_fault()
            self.assertEqual(
                result, (expected_code, 3 if expected_code == "UNAVAILABLE" else 1), status
            )

    def test_broken_connection_is_unavailable(self) -> None:
        for fault in [{"reset": True}, {"cut_after": 100}, {"refuse": True}]:
            self.stack.add_fault(self.port, **fault)
            self.assertEqual(call_unary(self.proxy_port, b"x" * 1000)["code"], "UNAVAILABLE", fault)
            self.stack.remove_fault()

    def test_deadline_shrinks_by_the_injected_latency(self) -> None:
        self.stack.add_fault(self.port, latency="2s")
        # grpcio rounds a timeout up to three digits.
        self.assertLess(
            float(call_unary(self.proxy_port, b"deadline")["response"]), TIMEOUT_SECONDS - 1.5
        )
