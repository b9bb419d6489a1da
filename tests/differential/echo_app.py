"""An ASGI application whose response describes the request that it received."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable
from typing import Any

Message = dict[str, Any]


async def app(
    scope: Message,
    receive: Callable[[], Awaitable[Message]],
    send: Callable[[Message], Awaitable[None]],
) -> None:
    path = scope["path"]
    headers = [(name.decode(), value.decode("latin-1")) for name, value in scope["headers"]]
    if path == "/deny":
        await send(
            {"type": "http.response.start", "status": 401, "headers": [(b"content-length", b"0")]}
        )
        await send({"type": "http.response.body"})
        return
    digest = hashlib.sha256()
    has_more = True
    while has_more:
        message = await receive()
        digest.update(message.get("body", b""))
        has_more = message.get("more_body", False)
    if path == "/never":
        await asyncio.Event().wait()
    status = int(path.removeprefix("/status/")) if path.startswith("/status/") else 200
    response_headers = [(b"set-cookie", b"a=1"), (b"set-cookie", b"b=2"), (b"x-latin", b"caf\xe9")]
    if status == 302:
        response_headers.append((b"location", f"http://{dict(headers)['host']}/next".encode()))
    if path == "/many-headers":
        response_headers += [(f"x-{index}".encode(), b"1") for index in range(80)]
    seen = {
        "method": scope["method"],
        "target": scope["raw_path"].decode() + "?" + scope["query_string"].decode(),
        "version": scope["http_version"],
        "headers": headers,
        "body_digest": digest.hexdigest(),
    }
    body = b"" if status in (204, 304) else json.dumps(seen).encode()
    await send({"type": "http.response.start", "status": status, "headers": response_headers})
    await send({"type": "http.response.body", "body": body})
