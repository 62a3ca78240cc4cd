"""What the calibration benchmarks share: the outside data, and timing a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    output: str


def timed(*command: object) -> Timed:
    """Run a command to its end, start-up included."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{output}")
    return Timed(seconds, usage.ru_maxrss / 1024, output)


def setcat(*arguments: object) -> Timed:
    return timed(sys.executable, "-m", "setcat_bayes", *arguments)


def workloads(folder: Path, *names: str, seed: int = 1, scale: int = 1) -> Path:
    """Write the named workloads; return the folder that holds one folder for each."""
    folder = folder / f"seed-{seed}-scale-{scale}"
    script = SHARED / "workloads" / "make_workloads.py"
    timed(sys.executable, script, folder, *names, "--seed", seed, "--scale", scale)
    return folder


def print_row(*cells: object, header: bool = False) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|" + " --- |" * len(cells))
