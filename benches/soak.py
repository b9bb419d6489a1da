"""Half an hour live, with faults that repeat: do memory and descriptors stay flat?"""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from pathlib import Path

from measure import TIPOVER, row, table

SCENARIO = """
extends = "slow-ai"
duration = "30m"
load.list.rate = 60
load.detail.rate = 90
service.orders.queue = 64
link.orders.ai = { timeout = "300ms", fallback = true, breaker.failure_rate = "40%" }
expect.heals = "verdict == healthy"

[fault]
slow-ai = { at = "20s", for = "8s", every = "1m", until = "28m" }
resets = { on = "orders", at = "35s", for = "3s", every = "1m", until = "28m", reset = true }
hangs = { on = "orders->ai", at = "45s", for = "3s", every = "1m", until = "28m", hang = true }
cuts = { on = "orders", at = "52s", for = "2s", every = "1m", until = "28m", cut_after = 20 }
crashes = { on = "orders", at = "57s", for = "2s", every = "1m", until = "28m", down = true }
"""


def usage(pid: int) -> tuple[float, int]:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    kilobytes = next(int(line.split()[1]) for line in lines if line.startswith("VmRSS"))
    return kilobytes / 1024, len(list(Path(f"/proc/{pid}/fd").iterdir()))


with tempfile.TemporaryDirectory() as folder:
    scenario, result = Path(folder, "soak.toml"), Path(folder, "soak.json")
    scenario.write_text(SCENARIO)
    command = [TIPOVER, "run", str(scenario), "--live", "--json", str(result)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        table("Minutes", "Most memory", "Fewest descriptors", "Most")
        for start in range(0, 30, 5):
            samples = []
            for _ in range(299):
                time.sleep(1)
                samples.append(usage(run.pid))
            memory, descriptors = zip(*samples, strict=True)
            cells = (f"{max(memory):.1f} MB", str(min(descriptors)), str(max(descriptors)))
            row(f"{start} to {start + 5}", *cells)
    print("\nThe verdict is", json.loads(result.read_text())["runs"][0]["verdict"])
