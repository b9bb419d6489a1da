"""Real HTTP clients behind one interface."""

import http.client
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

DIRECTORY = Path(__file__).parent
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Request:
    path: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: str | None = None


@dataclass
class Observation:
    """What a client saw. `statuses` has those of any 1xx responses first."""

    statuses: list[str] = field(default_factory=list)
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: str = ""
    error: str | None = None


def send_with_curl(port: int, request: Request, *options: str) -> Observation:
    with tempfile.NamedTemporaryFile() as head_file:
        command = [
            "curl",
            "-q",
            "-s",
            "--noproxy",
            "*",
            "--path-as-is",
            "--max-time",
            str(TIMEOUT_SECONDS),
        ]
        command += ["-D", head_file.name, *options, f"http://127.0.0.1:{port}{request.path}"]
        command += (
            ["--head", "-o", "/dev/null"] if request.method == "HEAD" else ["-X", request.method]
        )
        command += [f"-H{name}: {value}" for name, value in request.headers.items()]
        command += [] if request.body is None else ["--data-binary", "@-"]
        result = subprocess.run(
            command, input=(request.body or "").encode(), capture_output=True, check=False
        )
        lines = [line for line in head_file.read().decode("latin-1").split("\r\n") if line]
    headers = [line.partition(": ")[::2] for line in lines if not line.startswith("HTTP/")]
    statuses = [line.strip() for line in lines if line.startswith("HTTP/")]
    error = f"exit {result.returncode}" if result.returncode else None
    return Observation(statuses, headers, result.stdout.decode("latin-1"), error)


def send_with_curl_http2(port: int, request: Request) -> Observation:
    return send_with_curl(port, request, "--http2-prior-knowledge")


def send_with_curl_http10(port: int, request: Request) -> Observation:
    return send_with_curl(port, request, "--http1.0")


def send_on_connection(connection: http.client.HTTPConnection, request: Request) -> Observation:
    try:
        connection.request(request.method, request.path, request.body, request.headers)
        response = connection.getresponse()
        body = response.read().decode("latin-1")
    except (OSError, http.client.HTTPException) as error:
        return Observation(error=type(error).__name__)
    return Observation([f"{response.status} {response.reason}"], response.getheaders(), body)


def open_connection(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)


def send_with_python(port: int, request: Request) -> Observation:
    connection = open_connection(port)
    try:
        return send_on_connection(connection, request)
    finally:
        connection.close()


def send_with_node(port: int, request: Request) -> Observation:
    message = json.dumps({"url": f"http://127.0.0.1:{port}{request.path}", **vars(request)})
    output = subprocess.check_output(
        ["node", DIRECTORY / "client.mjs"], input=message.encode(), timeout=TIMEOUT_SECONDS
    )
    return Observation(**json.loads(output))


Client = Callable[[int, Request], Observation]
HTTP1_CLIENTS: list[Client] = [send_with_curl, send_with_python, send_with_node]
