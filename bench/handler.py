#!/usr/bin/python3
"""What the handler costs a healthy program and a dying one, beside no reporter and any others.

Usage: bench/handler.py BUILD_DIR [PRELOAD_LIBRARY]...

The build must have BUILD_TESTING on.
"""

import gzip
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
VICTIM = SOURCE / "tests" / "programs" / "victim.c"
ROUNDS = 15


class Bench:
    def __init__(self, build: Path, others: list[str], folder: Path) -> None:
        self.build = build
        self.folder = folder
        self.ours = str(build / "lib" / "libfaultline-preload.so")
        self.preloads = ["", self.ours, *others]
        self.victim = folder / "victim"
        subprocess.run(["gcc", "-O2", "-g", "-w", "-pthread", "-o", self.victim, VICTIM],
                       check=True)

    def run(self, *command: object, preload: str = "", store: str = "store") -> str:
        environment = {"HOME": str(self.folder), "FAULTLINE_DIR": str(self.folder / store),
                       "FAULTLINE_PRINT": "0", "LD_PRELOAD": preload}
        return subprocess.run(list(map(str, command)), env=environment, cwd=self.folder,
                              stdout=subprocess.PIPE, text=True).stdout

    def time_victim(self, runs: int, scenario: str, count: int) -> list[float]:
        output = self.run(self.build / "bench" / "timer", runs, self.victim, scenario, count,
                          *self.preloads)
        return [float(line) for line in output.split()]

    def healthy(self, preloads: list[str], *arguments: object) -> list[float]:
        rounds = [[float(self.run(self.build / "bench" / "healthy", *arguments, preload=preload))
                   for preload in preloads] for _ in range(ROUNDS)]
        return [statistics.median(column) for column in zip(*rounds)]

    def print_ratios(self, title: str, unit: str, figures: list[float], target: str) -> None:
        floor = figures[0]
        cells = [f"{Path(preload).name} {figure:,.0f} ({figure / floor:.2f}x)"
                 for preload, figure in zip(self.preloads[1:], figures[1:])]
        print(f"{title}, {unit}: none {floor:,.0f}, {', '.join(cells)}; target {target}")

    def stripped_kib(self, library: str) -> float:
        self.run("/usr/bin/strip", "-o", "stripped", library)
        return (self.folder / "stripped").stat().st_size / 1024


def measure_crashes(bench: Bench) -> None:
    for threads, runs, target in [(1, 101, "4.5x"), (100, 21, "2.3x"), (1000, 11, "2.3x")]:
        bench.print_ratios(f"Fault to reaped, {threads} threads", "us",
                           bench.time_victim(runs, "threads", threads), target)
    for depth in [1000, 10000]:
        bench.print_ratios(f"Fault to reaped, {depth} frames", "us",
                           bench.time_victim(11, "deep", depth), "none")
    for threads, limit in [(1, 3), (100, 15)]:
        bench.run(bench.victim, "threads", threads, preload=bench.ours, store=f"size{threads}")
        [dump] = (bench.folder / f"size{threads}").rglob("*.dmp")
        size = len(gzip.compress(dump.read_bytes(), 6)) / 1000
        print(f"Gzipped dump, {threads} threads: {size:.1f} kB; target {limit}")


def measure_static_crash(bench: Bench) -> None:
    static = bench.folder / "static-victim"
    subprocess.run(["gcc", "-O2", "-g", "-w", "-pthread", "-static", f"-I{SOURCE}/include", "-o",
                    static, VICTIM, VICTIM.parent / "handler" / "start_handler.c",
                    bench.build / "lib" / "libfaultline.a"], check=True, stderr=subprocess.DEVNULL)
    timer = bench.build / "bench" / "timer"
    rounds = [[float(bench.run(timer, 1, victim, "threads", 1000, preload))
               for victim, preload in [(bench.victim, bench.ours), (static, "")]]
              for _ in range(ROUNDS)]
    dynamic, own = (statistics.median(column) for column in zip(*rounds))
    print(f"Fault to reaped, 1000 threads, us: dynamic {dynamic:,.0f}, static {own:,.0f} "
          f"({own / dynamic:.2f}x); target 1.3x")


def measure_health(bench: Bench) -> None:
    bench.print_ratios("Start to exit", "us", bench.time_victim(1001, "ok", 1), "1.5x")
    bench.print_ratios("Creating and joining a thread", "ns",
                       bench.healthy(bench.preloads, "threads"), "1.15x")
    bare, *loaded = bench.healthy(bench.preloads, "memory")
    for preload, memory in zip(bench.preloads[1:], loaded):
        print(f"{Path(preload).name}: adds {memory - bare:.0f} KiB of PSS, target 400; "
              f"{bench.stripped_kib(preload):.0f} KiB stripped, target 150")
    maps = bench.run("/bin/cat", "/proc/self/maps", preload=bench.ours)
    walking = set(re.findall(r"/\S*/lib(?:unwind|lzma)\S*", maps))
    print(f"Loaded for walking: {sum(map(bench.stripped_kib, walking)):.0f} KiB")


def measure_calls(bench: Bench) -> None:
    for call in ["breadcrumb", "annotate"]:
        [alone], [together] = (bench.healthy([bench.ours], call, count) for count in (1, 2))
        print(f"{call}: {alone:.0f} ns, and {together:.0f} ns in two threads at once; target 50")
    for threads in [1, 100, 1000]:
        [time] = bench.healthy([bench.ours], "capture", threads)
        print(f"A report without a crash, {threads} threads: {time / 1e6:.1f} ms")


def main() -> None:
    if len(sys.argv) < 2 or not Path(sys.argv[1], "bench").is_dir():
        sys.exit(__doc__)
    build, *others = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(build, list(map(str, others)), Path(folder))
        measure_health(bench)
        measure_crashes(bench)
        measure_static_crash(bench)
        measure_calls(bench)


if __name__ == "__main__":
    main()
