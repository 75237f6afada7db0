#!/usr/bin/env python3
"""Times `faultline symbolize` beside llvm-symbolizer and addr2line, and checks that they agree.

Usage: symbolize.py BUILD_DIR [FILE...]

Without files it takes four whose debug information `scripts/install-packages test bench` installs.
Times are medians of interleaved runs; ratios are to the faster peer. Our runs follow each other
with one cache: the first finds it empty, and the third leaves a child to make the index.
"""

import contextlib
import ctypes
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DEFAULT_FILES = ["/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/bin/python3.11d",
                 "/usr/lib/x86_64-linux-gnu/librados.so.2",
                 "/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so"]
PEERS = {"llvm-symbolizer": ["llvm-symbolizer-16"], "addr2line": ["addr2line", "-fiC"]}
ROUNDS = 5
PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float
    memory_mib: float


def write_addresses(file: str, count: int, seed: int, path: Path) -> Path:
    headers = subprocess.run(["readelf", "-SW", file], capture_output=True, text=True).stdout
    text = re.search(r" \.text +\w+ +(\w+) \w+ (\w+)", headers)
    if not text:
        sys.exit(f"{file} has no .text section")
    start, size, choose = int(text[1], 16), int(text[2], 16), random.Random(seed).randrange
    path.write_text("".join(f"{start + choose(size):#x}\n" for _ in range(count)))
    return path


def measure(command: list[str], addresses: Path, home: Path) -> Cost:
    with addresses.open() as source:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL,
                                   env={"PATH": os.environ["PATH"], "HOME": str(home)})
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(wall * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3, usage.ru_maxrss / 1024)


def median_cost(costs: list[Cost]) -> Cost:
    return Cost(*(statistics.median(cost[i] for cost in costs) for i in range(len(Cost._fields))))


def wait_for_children() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def compare(ours: list[str], file: str, count: int, home: Path) -> None:
    first, second, third = (write_addresses(file, count, i, home / str(i)) for i in range(3))
    runs = [(name, command, first) for name, command in PEERS.items()]
    runs += [("empty cache", ours, first), ("the same again", ours, first),
             ("new, before the index", ours, second), ("new, with the index", ours, third)]
    costs: dict[str, list[Cost]] = {name: [] for name, _, _ in runs}
    for _ in range(ROUNDS):
        shutil.rmtree(home / ".cache", ignore_errors=True)
        for name, command, source in runs:
            costs[name].append(measure([*command, "-e", file], source, home))
            start = time.perf_counter()
            wait_for_children()
            if source == second:
                indexing = time.perf_counter() - start
    medians = {name: median_cost(each) for name, each in costs.items()}
    best_wall = min(medians[name].wall_ms for name in PEERS)
    best_cpu = min(medians[name].cpu_ms for name in PEERS)
    print(f"  {count} addresses")
    for name, cost in medians.items():
        print(f"    {name:22} {cost.wall_ms:8.1f} ms {best_wall / cost.wall_ms:6.1f}x"
              f"   CPU {cost.cpu_ms:8.1f} ms {best_cpu / cost.cpu_ms:6.1f}x"
              f"   {cost.memory_mib:6.0f} MiB", flush=True)
    size = sum(index.stat().st_size for index in home.glob(".cache/faultline/*.index"))
    print(f"    The index took {indexing:.1f} s and has {size / 2**20:.0f} MiB")


def converse(command: list[str], addresses: Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          env={"PATH": os.environ["PATH"]}) as process:
        assert process.stdin and process.stdout
        for line in addresses.read_bytes().splitlines(keepends=True):
            process.stdin.write(line)
            answer = b""
            while not answer.endswith(b"\n\n"):
                answer += process.stdout.read(1 << 16) or sys.exit(f"{command[0]} has ended")
    return time.perf_counter() - start


def compare_conversations(ours: list[str], file: str, home: Path) -> None:
    addresses = write_addresses(file, 3000, 4, home / "addresses")
    rounds = [[converse([*command, "-e", file], addresses)
               for command in (ours, PEERS["llvm-symbolizer"])] for _ in range(3)]
    own, peer = (statistics.median(times[i] for times in rounds) for i in range(2))
    print(f"  3000 addresses, one at a time with no cache: {own * 1e3:.0f} ms, "
          f"{peer / own:.1f}x llvm-symbolizer")


def file_and_line(place: str) -> tuple[str, str]:
    """Where there is no line, llvm-symbolizer guesses a file from the symbol table."""
    file, line, *_ = os.path.basename(place).split(":")
    return file if line != "0" else "", line


def chains(command: list[str], addresses: Path) -> list[list[tuple[str, str]]]:
    with addresses.open() as source:
        output = subprocess.run(command, stdin=source, capture_output=True, text=True, check=True,
                                env={"PATH": os.environ["PATH"]}).stdout
    blocks = output.split("\n\n")[:-1]
    return [list(map(file_and_line, block.split("\n")[1::2])) for block in blocks]


def check_agreement(ours: list[str], file: str, home: Path) -> None:
    addresses = write_addresses(file, 10000, 3, home / "addresses")
    expected = chains([*PEERS["llvm-symbolizer"], "-e", file], addresses)
    same = sum(a == b for a, b in zip(chains([*ours, "-e", file], addresses), expected))
    print(f"{file}: files, lines and inline chains agree for {same} of {len(expected)} addresses")


def main() -> None:
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ours = [str(Path(sys.argv[1]) / "bin" / "faultline"), "symbolize"]
    files = sys.argv[2:] or DEFAULT_FILES
    with tempfile.TemporaryDirectory() as home:
        for file in files:
            print(file)
            for count in (30, 10000):
                compare(ours, file, count, Path(home))
            compare_conversations(ours, file, Path(home))
        # A child's peak memory includes this process's own, which the answers below raise.
        for file in files:
            check_agreement(ours, file, Path(home))


if __name__ == "__main__":
    main()
