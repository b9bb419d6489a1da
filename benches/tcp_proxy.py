"""The TCP proxy beside HAProxy, and beside Toxiproxy if `toxiproxy-server` is on PATH."""

from __future__ import annotations

import json
import resource
import shutil
import socket
import statistics
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import TIPOVER, row, table
from servers import MEASURED_CORE, free_port, haproxy, nginx, started, wait_for, wrk

ROUNDS = 5
REQUEST = b"GET / HTTP/1.1\r\nhost: x\r\n\r\n"


@dataclass
class Proxy:
    name: str
    pid: int
    port: int
    api: int | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/"

    def ask(self, method: str, path: str, **body: object) -> None:
        url = f"http://127.0.0.1:{self.api}{path}"
        request = urllib.request.Request(url, json.dumps(body).encode(), method=method)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=5).read()

    def kilobytes(self) -> int:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS"))

    @contextmanager
    def delaying(self) -> Iterator[None]:
        self.ask("POST", "/proxies/p/toxics", type="latency", attributes={"latency": 10})
        yield
        self.ask("POST", "/reset")


@contextmanager
def with_api(name: str, upstream: int, *command: str) -> Iterator[Proxy]:
    api = free_port()
    with started(*MEASURED_CORE, *command, "-port", str(api)) as pid:
        wait_for(api)
        proxy = Proxy(name, pid, free_port(), api)
        listen, to = f"127.0.0.1:{proxy.port}", f"127.0.0.1:{upstream}"
        proxy.ask("POST", "/proxies", name="p", listen=listen, upstream=to)
        yield proxy


@contextmanager
def fresh_proxies(folder: Path, upstream: int) -> Iterator[list[Proxy]]:
    with ExitStack() as stack:
        proxies = [stack.enter_context(with_api("Tipover", upstream, TIPOVER, "proxy"))]
        proxies.append(Proxy("HAProxy", *stack.enter_context(haproxy(folder, "tcp", upstream))))
        if peer := shutil.which("toxiproxy-server"):
            proxies.append(stack.enter_context(with_api("Toxiproxy", upstream, peer)))
        yield proxies


def exchange(connections: list[socket.socket]) -> None:
    for connection in connections:
        connection.sendall(REQUEST)
    for connection in connections:
        reply = b""
        while not reply.endswith(b"hello"):
            more = connection.recv(999)
            assert more, "a connection was closed"
            reply += more


@contextmanager
def opened(proxy: Proxy, count: int) -> Iterator[list[socket.socket]]:
    """Connections that have each made one request."""
    with ExitStack() as stack:
        connections = []
        for _ in range(count):
            connection = socket.create_connection(("127.0.0.1", proxy.port), timeout=30)
            connections.append(stack.enter_context(connection))
            exchange([connection])
        yield connections


def idle_kilobytes(proxy: Proxy) -> float:
    with opened(proxy, 100):
        before = proxy.kilobytes()
        with opened(proxy, 5000):
            return (proxy.kilobytes() - before) / 5000


def delayed_cpu(proxy: Proxy) -> float:
    if proxy.api is None:
        return wrk(proxy.pid, proxy.url, 1000).microseconds_each
    with proxy.delaying():
        return wrk(proxy.pid, proxy.url, 1000).microseconds_each


def seconds_per_gigabyte(proxy: Proxy) -> float:
    driven = wrk(proxy.pid, proxy.url + "big", 4)
    return driven.cpu_seconds / driven.gigabytes


def lateness(proxy: Proxy) -> float:
    if proxy.api is None:
        return float("nan")
    plain = wrk(proxy.pid, proxy.url, 1, seconds=1).median_seconds
    with proxy.delaying():
        return (wrk(proxy.pid, proxy.url, 1, seconds=2).median_seconds - plain - 0.01) * 1e3


def compare(proxies: list[Proxy], work: str, unit: str, measure: Callable[[Proxy], float]) -> None:
    """The proxies take turns, so that a slow spell of the machine hits them all."""
    rounds = [[measure(proxy) for proxy in proxies] for _ in range(ROUNDS)]
    medians = [statistics.median(each) for each in zip(*rounds, strict=True)]
    ratio = statistics.median(ours / peers[0] for ours, *peers in rounds)
    cells = [*(f"{median:.3g} {unit}" for median in medians), f"{ratio:.2f}"]
    row(work, *("" if "nan" in cell else cell for cell in cells))


def hold_many(proxy: Proxy) -> None:
    """8,000 connections for a minute, each making a request after every change of toxics."""
    toxics = [
        ("latency", {"latency": 50, "jitter": 20}),
        ("slicer", {"average_size": 60}),
        ("bandwidth", {"rate": 10}),
    ]
    memory, slowest, changes = [], 0.0, 0
    with opened(proxy, 8000) as connections:
        end = time.monotonic() + 60
        while time.monotonic() < end:
            for kind, attributes in toxics:
                start = time.monotonic()
                proxy.ask("POST", "/proxies/p/toxics", type=kind, attributes=attributes)
                proxy.ask("GET", "/proxies")
                slowest, changes = max(slowest, time.monotonic() - start), changes + 1
                exchange(connections)
            proxy.ask("POST", "/reset")
            memory.append(proxy.kilobytes() / 1024)
    half = len(memory) // 2
    table("Changes of toxics", "Slowest change", "Peak memory, first half", "Second half")
    peaks = (f"{max(part):.1f} MB" for part in (memory[:half], memory[half:]))
    row(str(changes), f"{slowest * 1e3:.0f} ms", *peaks)


def main(folder: Path, upstream: int) -> None:
    with fresh_proxies(folder, upstream) as proxies:
        table("Work", *(proxy.name for proxy in proxies), "Tipover ÷ HAProxy")
        idle = [idle_kilobytes(proxy) for proxy in proxies]
        cells = (f"{each:.1f} KiB" for each in idle)
        row("Memory per idle connection", *cells, f"{idle[0] / idle[1]:.2f}")

        def each(connections: int, *flags: str) -> Callable[[Proxy], float]:
            return lambda proxy: wrk(proxy.pid, proxy.url, connections, *flags).microseconds_each

        compare(proxies, "CPU per small request, 64 connections", "µs", each(64))
        compare(proxies, "The same on 1,000, delayed 10 ms (HAProxy: not)", "µs", delayed_cpu)
        compare(proxies, "CPU per new connection", "µs", each(64, "-H", "Connection: close"))
        compare(proxies, "CPU per GB", "s", seconds_per_gigabyte)
        compare(proxies, "Median lateness of a 10 ms delay", "ms", lateness)
    with with_api("Tipover", upstream, TIPOVER, "proxy") as proxy:
        hold_many(proxy)


if __name__ == "__main__":
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory() as name, nginx(Path(name)) as origin:
        main(Path(name), origin)
