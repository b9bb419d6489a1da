"""The load generator beside k6, and the HTTP proxy beside HAProxy, against nginx."""

from __future__ import annotations

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import TIPOVER, row, run, table
from servers import MEASURED_CORE, haproxy, nginx, started, wrk

SECONDS = 8


def generate(folder: Path, port: int, rate: int) -> tuple[float, bool]:
    """Gives the microseconds of CPU for each request, and whether it held the rate."""
    (folder / "load.toml").write_text(f"""
        duration = "{SECONDS}s"
        load.users = {{ to = "nginx", rate = {rate}, arrivals = "even" }}
        service.nginx.url = "http://127.0.0.1:{port}"
        expect.all = "users.goodput == {rate}"
        expect.on-time = "users.p99 < 50ms"
    """)
    command = (TIPOVER, "run", folder / "load.toml", "--live", "--json", "-")
    cost = run(*MEASURED_CORE, *command, tolerate=3)
    document = json.loads(cost.output)
    return cost.cpu_seconds / document["runs"][0]["hops"] * 1e6, document["passed"]


def k6(folder: Path, port: int, rate: int) -> tuple[float, bool]:
    (folder / "load.js").write_text(f"""
        import http from 'k6/http';
        export const options = {{ discardResponseBodies: true, scenarios: {{ users: {{
            executor: 'constant-arrival-rate', rate: {rate}, duration: '{SECONDS}s',
            preAllocatedVUs: 500 }} }} }};
        export default () => http.get('http://127.0.0.1:{port}/');
    """)
    summary = folder / "summary.json"
    flags = ("--quiet", "--no-usage-report", "--address=", "--log-output=none")
    cost = run(*MEASURED_CORE, "k6", "run", *flags, "--summary-export", summary, folder / "load.js")
    sent = json.loads(summary.read_text())["metrics"]["http_reqs"]["count"]
    return cost.cpu_seconds / sent * 1e6, sent >= 0.995 * rate * SECONDS


def load(folder: Path, port: int) -> None:
    table("Even rate", "Tipover, CPU per request", "Held", "k6, CPU per request", "Held")
    for rate in (5_000, 10_000, 20_000, 40_000, 60_000):
        results = (generate(folder, port, rate), k6(folder, port, rate))
        cells = [(f"{cpu:.1f} µs", "yes" if held else "no") for cpu, held in results]
        row(f"{rate:,}/s", *cells[0], *cells[1])


@contextmanager
def proxy(folder: Path, port: int, fault: str = "") -> Iterator[tuple[int, str]]:
    """The proxy that a live run puts between a real service and what it calls."""
    address = folder / "address"
    address.unlink(missing_ok=True)
    (folder / "proxy.toml").write_text(f"""
        duration = "120s"
        load.idle = {{ to = "caller", rate = 0.001, arrivals = "even" }}
        service.nginx.url = "http://127.0.0.1:{port}"
        {fault}
        [service.caller]
        url = "http://127.0.0.1:{port}"
        setup = ["sh", "-c", "echo {{nginx}} > address"]
        calls = ["nginx"]
    """)
    with started(*MEASURED_CORE, TIPOVER, "run", folder / "proxy.toml", "--live") as pid:
        time.sleep(1)
        yield pid, address.read_text().strip()


def proxying(folder: Path, port: int) -> None:
    table("Proxy", "CPU per request, 64 connections")
    with proxy(folder, port) as (pid, url), haproxy(folder, "http", port) as (peer, peer_port):
        pairs = [
            (wrk(pid, url, 64), wrk(peer, f"http://127.0.0.1:{peer_port}", 64)) for _ in range(3)
        ]
        plain = wrk(pid, url, 1).median_seconds
    for name, runs in zip(("Tipover", "HAProxy"), zip(*pairs, strict=True), strict=True):
        row(name, f"{statistics.median(each.microseconds_each for each in runs):.1f} µs")
    fault = 'fault.delay = { on = "caller->nginx", at = "0s", latency = "10ms" }'
    with proxy(folder, port, fault) as (pid, url):
        delayed = wrk(pid, url, 1, seconds=5)
    table("Median lateness of a 10 ms delay", "CPU meanwhile")
    row(f"{(delayed.median_seconds - plain - 0.01) * 1e3:.2f} ms", f"{delayed.cpu_seconds / 5:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, nginx(Path(name)) as origin:
        load(Path(name), origin)
        proxying(Path(name), origin)
