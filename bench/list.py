#!/usr/bin/python3
"""Times `faultline list` on 10,000 reports, beside merely reading the start of each.

Usage: bench/list.py BUILD_DIR
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wide_inputs import Inputs, add_report

REPORTS = 10_000
ROUNDS = 7
TARGET_MS = 100


def fill_store(inputs: Inputs, resolved: bool, sent: bool) -> Path:
    store, originals = inputs.folder(), inputs.originals()
    for number in range(REPORTS):
        dump = add_report(store, originals[number % len(originals)], sent)
        if not resolved:
            dump.with_suffix(".resolved").unlink()
    return store


def milliseconds(command: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1000


def time_store(title: str, inputs: Inputs, store: Path) -> None:
    commands = {words: [inputs.faultline, *words.split(), "--dir", str(store)]
                for words in ("list", "list --json", "list --group")}
    commands["floor"] = ["find", str(store), "-name", "*.dmp", "-exec", "head", "-qc1", "{}", "+"]
    rounds = [{name: milliseconds(command, inputs.environment)
               for name, command in commands.items()} for _ in range(ROUNDS)]
    figures = [f"{name} {statistics.median(times[name] for times in rounds):.0f} ms"
               for name in commands]
    print(f"{title:20}", ", ".join(figures))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(Path(sys.argv[1]).resolve(), Path(scratch))
        print(f"{REPORTS} reports; the target is {TARGET_MS} ms, and the floor is find with head")
        for title, resolved, sent in [("resolved", True, False), ("dumps alone", False, False),
                                      ("resolved and sent", True, True)]:
            store = fill_store(inputs, resolved, sent)
            time_store(title, inputs, store)
            shutil.rmtree(store)


if __name__ == "__main__":
    main()
