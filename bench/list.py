#!/usr/bin/python3
"""Times `faultline list` on 10,000 reports, beside merely reading the start of each.

Usage: bench/list.py BUILD_DIR
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

REPORTS = 10_000
ROUNDS = 7
TARGET_MS = 100
SCENARIOS = ["null", "assert", "double-free", "callback"]
VICTIM = Path(__file__).resolve().parents[1] / "tests" / "programs" / "victim.c"


def make_originals(faultline: Path, scratch: Path, environment: dict[str, str]) -> list[Path]:
    victim = scratch / "victim"
    subprocess.run(["gcc", "-O2", "-g", "-w", "-pthread", "-o", victim, VICTIM], check=True)
    for scenario in SCENARIOS:
        subprocess.run([faultline, "run", "--", victim, scenario], env=environment,
                       capture_output=True)
        subprocess.run([faultline, "show", "latest"], env=environment, capture_output=True,
                       check=True)
    return sorted(scratch.rglob("*.dmp"))


def fill_store(store: Path, originals: list[Path], resolved: bool, sent: bool) -> None:
    store.mkdir()
    for number in range(REPORTS):
        original = originals[number % len(originals)]
        copy = store / f"{uuid.uuid4().hex}.dmp"
        shutil.copy(original, copy)
        if resolved:
            shutil.copy(original.with_suffix(".resolved"), copy.with_suffix(".resolved"))
        if sent:
            record = {"time": 1, "destination": "https://example.com", "server_id": copy.stem}
            copy.with_suffix(".sent").write_text(json.dumps(record))


def milliseconds(command: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1000


def time_store(title: str, faultline: Path, store: Path, environment: dict[str, str]) -> None:
    commands = {words: [str(faultline), *words.split(), "--dir", str(store)]
                for words in ("list", "list --json", "list --group")}
    commands["floor"] = ["find", str(store), "-name", "*.dmp", "-exec", "head", "-qc1", "{}", "+"]
    rounds = [{name: milliseconds(command, environment) for name, command in commands.items()}
              for _ in range(ROUNDS)]
    figures = [f"{name} {statistics.median(times[name] for times in rounds):.0f} ms"
               for name in commands]
    print(f"{title:20}", ", ".join(figures))


def main() -> None:
    faultline = Path(sys.argv[1]).resolve() / "bin" / "faultline"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        environment = {"PATH": os.environ["PATH"], "HOME": name}
        originals = make_originals(faultline, scratch, environment)
        print(f"{REPORTS} reports; the target is {TARGET_MS} ms, and the floor is find with head")
        for title, resolved, sent in [("resolved", True, False), ("dumps alone", False, False),
                                      ("resolved and sent", True, True)]:
            fill_store(scratch / "store", originals, resolved, sent)
            time_store(title, faultline, scratch / "store", environment)
            shutil.rmtree(scratch / "store")


if __name__ == "__main__":
    main()
