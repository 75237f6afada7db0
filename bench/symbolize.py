#!/usr/bin/env python3
"""Times `faultline symbolize` beside llvm-symbolizer and addr2line, and checks that they agree.

Usage: symbolize.py BUILD_DIR [FILE...]

Without files it takes four whose debug information `scripts/install-packages test bench` installs,
a small Rust program, and a generated one of one huge compilation unit. That script also installs
LLVM and Sentry's symbolic. Times are medians of interleaved runs; ratios are to the faster peer.
"""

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
TOOLS = Path(os.environ.get("FAULTLINE_TOOLS", Path(__file__).resolve().parents[1] / "build-tools"))
PEER_BIN = TOOLS / "symbolizers" / "bin"
PEERS = {"llvm-symbolizer": [str(PEER_BIN / "llvm-symbolizer")],
         "addr2line": ["addr2line", "-fiC"]}
ROUNDS = int(os.environ.get("ROUNDS", 5))
WRITE_SYMCACHE = """
import sys
from symbolic.debuginfo import Archive
with open(sys.argv[2], "wb") as output:
    next(Archive.open(sys.argv[1]).iter_objects()).make_symcache().dump_into(output)
"""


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


def debug_file(file: str) -> str:
    """llvm-gsymutil does not look for a separate debug file."""
    notes = subprocess.run(["readelf", "-n", file], capture_output=True, text=True).stdout
    paths = [f"/usr/lib/debug/.build-id/{start}/{rest}.debug"
             for start, rest in re.findall(r"Build ID: (\w\w)(\w+)", notes)]
    return next(filter(os.path.exists, paths), file)


def compare_indexing(ours: list[str], file: str, home: Path) -> None:
    """Leaves our index in the cache of `home`."""
    gsym, symcache = home / "gsym", home / "symcache"
    commands = [[*ours, "--index", "-e", file],
                [str(PEER_BIN / "llvm-gsymutil"), "--quiet", "--convert", debug_file(file),
                 f"--out-file={gsym}"]]
    shutil.rmtree(home / ".cache", ignore_errors=True)
    rounds = [[measure(command, Path(os.devnull), home) for command in commands]
              for _ in range(min(ROUNDS, 3))]
    own, peer = (median_cost([costs[i] for costs in rounds]) for i in range(2))
    [index] = home.glob(".cache/faultline/*.index")
    subprocess.run([PEER_BIN / "python", "-c", WRITE_SYMCACHE, debug_file(file), symcache],
                   check=True)
    sizes = [f"{path.stat().st_size / 2**20:.1f}" for path in (index, symcache, gsym)]
    print(f"  The index: {own.wall_ms:.0f} ms, {peer.wall_ms / own.wall_ms:.1f}x llvm-gsymutil "
          f"(CPU {peer.cpu_ms / own.cpu_ms:.1f}x), in {own.memory_mib:.0f} MiB; "
          f"{sizes[0]} MiB against symcache's {sizes[1]} and GSYM's {sizes[2]}")


def compare(ours: list[str], file: str, count: int, indexed: Path) -> None:
    addresses, home = write_addresses(file, count, 0, indexed / "addresses"), indexed / "empty"
    runs = [(name, command, home) for name, command in PEERS.items()]
    runs += [("empty cache", ours, home), ("the same again", ours, home),
             ("with the index", ours, indexed)]
    costs: dict[str, list[Cost]] = {name: [] for name, _, _ in runs}
    for _ in range(ROUNDS):
        shutil.rmtree(home, ignore_errors=True)
        for name, command, its_home in runs:
            costs[name].append(measure([*command, "-e", file], addresses, its_home))
    medians = {name: median_cost(each) for name, each in costs.items()}
    best_wall = min(medians[name].wall_ms for name in PEERS)
    best_cpu = min(medians[name].cpu_ms for name in PEERS)
    print(f"  {count} addresses")
    for name, cost in medians.items():
        print(f"    {name:22} {cost.wall_ms:8.1f} ms {best_wall / cost.wall_ms:6.1f}x"
              f"   CPU {cost.cpu_ms:8.1f} ms {best_cpu / cost.cpu_ms:6.1f}x"
              f"   {cost.memory_mib:6.0f} MiB", flush=True)


def converse(command: list[str], addresses: Path) -> float:
    ending = b"\n" if command == ["cat"] else b"\n\n"
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          env={"PATH": os.environ["PATH"]}) as process:
        assert process.stdin and process.stdout
        for line in addresses.read_bytes().splitlines(keepends=True):
            process.stdin.write(line)
            answer = b""
            while not answer.endswith(ending):
                answer += process.stdout.read(1 << 16) or sys.exit(f"{command[0]} has ended")
    return time.perf_counter() - start


def compare_conversations(ours: list[str], file: str, home: Path) -> None:
    addresses = write_addresses(file, 3000, 4, home / "addresses")
    commands = [[*ours, "-e", file], [*PEERS["llvm-symbolizer"], "-e", file], ["cat"]]
    rounds = [[converse(command, addresses) for command in commands] for _ in range(ROUNDS)]
    own, peer, floor = (statistics.median(times) for times in zip(*rounds))
    print(f"  3000 addresses, one at a time with no cache: {own * 1e3:.0f} ms, "
          f"{peer / own:.1f}x llvm-symbolizer; the pipes alone take {floor * 1e3:.0f} ms")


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


def build_huge_unit(home: Path) -> str:
    """About as many lines and functions as SQLite's amalgamation has, twice over."""
    body = "".join(f"    if (a & {i})\n        b = b * {i} + a;\n" for i in range(1, 26))
    source = "".join(f"int f{i}(int a, int b)\n{{\n{body}    return b;\n}}\n" for i in range(5000))
    subprocess.run(["gcc", "-g", "-xc", "-", "-o", home / "huge-unit"], check=True, text=True,
                   input=source + "int main(void) { return 0; }\n")
    return str(home / "huge-unit")


def build_rust_program(home: Path) -> str:
    """Most of it is Rust's standard library, which is inlined deeply."""
    source = """fn main() {
        let map: std::collections::BTreeMap<_, _> = std::env::args().enumerate().collect();
        std::thread::spawn(move || println!("{:?}", map)).join().unwrap();
    }"""
    subprocess.run(["rustc", "-g", "-O", "-", "-o", home / "rust"], check=True, text=True,
                   input=source)
    return str(home / "rust")


def main() -> None:
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    ours = [str(Path(sys.argv[1]) / "bin" / "faultline"), "symbolize"]
    with tempfile.TemporaryDirectory() as home:
        files = sys.argv[2:] or [*DEFAULT_FILES, build_rust_program(Path(home)),
                                 build_huge_unit(Path(home))]
        for file in files:
            print(file)
            compare_indexing(ours, file, Path(home))
            for count in (30, 10000):
                compare(ours, file, count, Path(home))
            compare_conversations(ours, file, Path(home))
        # A child's peak memory includes this process's own, which the answers below raise.
        for file in files:
            check_agreement(ours, file, Path(home))


if __name__ == "__main__":
    main()
