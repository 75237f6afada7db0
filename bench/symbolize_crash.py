#!/usr/bin/env python3
"""Times a crash to its symbolized trace, beside Breakpad's dump_syms and minidump_stackwalk.

Usage: symbolize_crash.py BUILD_DIR

Our figure runs from starting the program to reaping it, so it includes start-up and the capture;
Breakpad's starts from a finished dump. libc6-dbg must be installed.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
TOOLS = Path(os.environ.get("FAULTLINE_TOOLS", SOURCE / "build-tools"))
BREAKPAD = TOOLS / "node_modules" / "minidump" / "bin" / "linux-x64"
ROUNDS = 11


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL, text=True)


def libc_debug_file() -> str:
    notes = output_of("readelf", "-n", output_of("gcc", "-print-file-name=libc.so.6").strip())
    [(start, rest)] = re.findall(r"Build ID: (\w\w)(\w+)", notes)
    return f"/usr/lib/debug/.build-id/{start}/{rest}.debug"


def time_crash(build: Path, victim: Path, scenario: str, home: Path) -> float:
    environment = {"HOME": str(home), "LD_PRELOAD": str(build / "lib" / "libfaultline-preload.so")}
    start = time.perf_counter()
    trace = subprocess.run([victim, scenario], env=environment, stderr=subprocess.PIPE).stderr
    elapsed = time.perf_counter() - start
    if b"libc-start.c:" not in trace:
        sys.exit(f"the trace has no lines for libc:\n{trace.decode()}")
    time.sleep(0.2)  # for the reporter, which stores its cache after the process has died
    return elapsed


def time_breakpad(files: dict[str, str], dump: Path, folder: Path) -> float:
    start = time.perf_counter()
    for name, file in files.items():
        symbols = subprocess.run([BREAKPAD / "dump_syms", file], capture_output=True).stdout
        path = folder / name / symbols[:200].split()[3].decode() / f"{name}.sym"
        path.parent.mkdir(parents=True)
        path.write_bytes(symbols)
    output_of(BREAKPAD / "minidump_stackwalk", dump, folder)
    return time.perf_counter() - start


def run_round(build: Path, victim: Path, home: Path) -> dict[str, float]:
    home.mkdir()
    runs = [("empty cache", "null"), ("the same crash again", "null"), ("another crash", "abort")]
    times = {name: time_crash(build, victim, scenario, home) for name, scenario in runs}
    files = {"victim": str(victim), "libc.so.6": libc_debug_file()}
    return {"Breakpad": time_breakpad(files, next(home.rglob("*.dmp")), home / "symbols"), **times}


def main() -> None:
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder, build = Path(name), Path(sys.argv[1]).resolve()
        victim = folder / "victim"
        output_of("gcc", "-O2", "-g", "-pthread", "-o", victim, SOURCE / "tests/programs/victim.c")
        rounds = [run_round(build, victim, folder / str(i)) for i in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    print("A crash to its symbolized trace, with libc's debug package")
    for name, seconds in medians.items():
        print(f"  {name:22} {seconds * 1e3:8.1f} ms {medians['Breakpad'] / seconds:6.1f}x"
              f"   fastest {min(each[name] for each in rounds) * 1e3:6.1f} ms")


if __name__ == "__main__":
    main()
