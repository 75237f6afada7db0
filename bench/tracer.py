#!/usr/bin/python3
"""Times `faultline capture` beside eu-stack, and a build and a server with and without --ptrace.

Usage: bench/tracer.py BUILD_DIR [capture] [make] [server]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
BUILD = Path(sys.argv[1]).resolve()
FAULTLINE = str(BUILD / "bin" / "faultline")
ROUNDS = 9
MAKEFILE = f"""VPATH = {SOURCE}/base
CFLAGS = -O2 -g -D_GNU_SOURCE -I{SOURCE} -I{SOURCE}/include
base.a: {" ".join(f"{path.stem}.o" for path in SOURCE.glob("base/*.c"))}
\tar rc $@ $^
"""


def seconds(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def longest_stop(subject: "subprocess.Popen[str]") -> float:
    assert subject.stdin and subject.stdout
    print(file=subject.stdin, flush=True)
    return int(subject.stdout.readline()) / 1e9


def capture(folder: Path) -> None:
    """The first capture finds the symbol cache empty."""
    for threads, target in (100, 5), (1000, 50):
        os.environ["XDG_CACHE_HOME"] = str(folder / f"cache{threads}")
        with subprocess.Popen([BUILD / "bench" / "sleepers", str(threads)], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as subject:
            ours, stops = [], []
            for _ in range(ROUNDS):
                longest_stop(subject)
                ours.append(seconds(FAULTLINE, "capture", str(subject.pid)))
                stops.append(longest_stop(subject))
            peer = statistics.median(seconds("eu-stack", "-s", "-i", "-p", str(subject.pid))
                                     for _ in range(3))
        warm = statistics.median(ours[1:])
        print(f"{threads} threads: eu-stack {peer * 1e3:.0f} ms; capture {ours[0] * 1e3:.0f} ms at "
              f"first ({peer / ours[0]:.1f}x), then {warm * 1e3:.0f} ms ({peer / warm:.1f}x; "
              f"target 3x); stopped for {statistics.median(stops) * 1e3:.1f} ms (target {target})")


def compare(name: str, job: Callable[[list[str]], float]) -> None:
    """In pairs, which take turns to go first."""
    prefixes: list[list[str]] = [[], [FAULTLINE, "run", "--ptrace", "--"]]
    pairs = [[job(prefix) for prefix in prefixes[::order]][::order]
             for order in ([1, -1] * ROUNDS)[:ROUNDS]]
    changes = sorted(100 * (traced / bare - 1) for bare, traced in pairs)
    print(f"{name}: {statistics.median(bare for bare, _ in pairs):.2f} s; under --ptrace "
          f"{statistics.median(changes):+.1f}% (from {changes[0]:+.1f} to {changes[-1]:+.1f}; "
          "target +3%)")


def make(folder: Path) -> None:
    (folder / "Makefile").write_text(MAKEFILE)
    compare("make -j2", lambda prefix: seconds(*prefix, "make", "-Bj2", "-C", str(folder)))


def server(folder: Path) -> None:
    socket = folder / "redis.socket"

    def serve(prefix: list[str]) -> float:
        with subprocess.Popen([*prefix, "redis-server", "--port", "0", "--save", "", "--unixsocket",
                               socket], stdout=subprocess.DEVNULL, cwd=folder) as redis:
            try:
                while not socket.exists() and redis.poll() is None:
                    time.sleep(0.01)
                return seconds("redis-benchmark", "-s", str(socket), "-t", "set,get", "-n", "80000")
            finally:
                redis.terminate()
    compare("Redis, 160,000 requests", serve)


def main() -> None:
    for benchmark in capture, make, server:
        if benchmark.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            with tempfile.TemporaryDirectory() as folder:
                os.environ.update(FAULTLINE_DIR=f"{folder}/store", DEBUGINFOD_URLS="")
                benchmark(Path(folder))


if __name__ == "__main__":
    main()
