"""A gRPC server with raw bytes as messages. Usage: grpc_server.py PORT"""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

MAX_CONCURRENT_STREAMS = 2
CALLER_COUNT = 6
all_callers = threading.Barrier(CALLER_COUNT, timeout=20)


def echo_request(request: bytes, context: grpc.ServicerContext) -> bytes:
    context.send_initial_metadata(
        [(key, value) for key, value in context.invocation_metadata() if key.startswith("x-")]
    )
    context.set_trailing_metadata([("x-length", str(len(request)))])
    if request == b"fail":
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, "not now: 100% café")
    if request == b"deadline":
        return str(context.time_remaining()).encode()
    if request == b"barrier":
        all_callers.wait()
    return request


def echo_stream(requests: Iterator[bytes], _: grpc.ServicerContext) -> Iterator[bytes]:
    yield from requests


if __name__ == "__main__":
    server = grpc.server(
        ThreadPoolExecutor(16), options=[("grpc.max_concurrent_streams", MAX_CONCURRENT_STREAMS)]
    )
    methods = {
        "unary": grpc.unary_unary_rpc_method_handler(echo_request),
        "stream": grpc.stream_stream_rpc_method_handler(echo_stream),
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("echo", methods)])
    server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
    server.start()
    server.wait_for_termination()
