"""The servers that the network benchmarks start on loopback, and the tools that drive them.

What is measured has core 1 to itself. nginx and the client share core 0.
"""

from __future__ import annotations

import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

MEASURED_CORE = ("taskset", "-c", "1")
OTHER_CORE = ("taskset", "-c", "0")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for(port: int) -> None:
    for _ in range(500):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    raise RuntimeError(f"nothing listens on port {port}")


@contextmanager
def started(*command: str | Path) -> Iterator[int]:
    """Gives the id of a process that runs for the length of the block."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process.pid
    finally:
        process.terminate()
        process.wait()


@contextmanager
def nginx(folder: Path) -> Iterator[int]:
    """Answers `/` with a few bytes and `/big` with 64 MiB. Gives its port."""
    port = free_port()
    (folder / "big").write_bytes(bytes(64 << 20))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; error_log /dev/null;
        worker_rlimit_nofile 19000; events {{ worker_connections 18000; }}
        http {{
            access_log off; keepalive_requests 1000000000; keepalive_timeout 600; sendfile on;
            client_header_timeout 600;
            server {{
                listen 127.0.0.1:{port} backlog=4096; root {folder};
                location = / {{ return 200 "hello"; }}
            }}
        }}""")
    with started(*OTHER_CORE, "nginx", "-e", "/dev/null", "-c", folder / "nginx.conf"):
        wait_for(port)
        yield port


@contextmanager
def haproxy(folder: Path, mode: str, upstream: int) -> Iterator[tuple[int, int]]:
    """Gives its process id and its port."""
    port = free_port()
    (folder / "haproxy.cfg").write_text(f"""global
    nbthread 1
    maxconn 9000
listen proxy
    mode {mode}
    bind 127.0.0.1:{port}
    timeout connect 5s
    timeout client 600s
    timeout server 600s
    server origin 127.0.0.1:{upstream}
""")
    with started(*MEASURED_CORE, "haproxy", "-db", "-f", folder / "haproxy.cfg") as pid:
        wait_for(port)
        yield pid, port


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Driven:
    requests: int
    gigabytes: float
    median_seconds: float
    cpu_seconds: float

    @property
    def microseconds_each(self) -> float:
        return self.cpu_seconds / self.requests * 1e6


UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1, "B": 1, "KB": 2**10, "MB": 2**20, "GB": 2**30}


def wrk(pid: int, url: str, connections: int, *flags: str, seconds: int = 3) -> Driven:
    """Drives a URL, and measures the CPU that one process spends meanwhile."""
    before = cpu_seconds(pid)
    command = [*OTHER_CORE, "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", *flags]
    output = subprocess.run([*command, url], capture_output=True, text=True, check=True).stdout
    spent = cpu_seconds(pid) - before
    total = re.search(r"(\d+) requests in \S+, ([\d.]+)(\w+) read", output)
    median = re.search(r"50%\s+([\d.]+)(\w+)", output)
    if not total or not median or "Non-2xx" in output:
        raise RuntimeError(output)
    gigabytes = float(total[2]) * UNITS[total[3]] / 1e9
    return Driven(int(total[1]), gigabytes, float(median[1]) * UNITS[median[2]], spent)
