#!/usr/bin/python3
"""accuracy.py's hardest case, a program without CFI, on AArch64 and armhf under qemu-user.

The truth is libdw's walk of the compiler's CFI, which for armhf is in Debian's debug packages. An
instant counts only if that walk is by CFI all the way, and the others are listed as left out."""

import argparse
import itertools
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from accuracy import TOOLS, Score, Stack
from accuracy_programs import list_emulated_programs
from accuracy_samples import Binaries, has_stopped

SOURCE = Path(__file__).resolve().parents[1]
MEAN_INTERVAL_NS = 40_000_000  # of CPU time


@dataclass
class Target:
    architecture: str
    toolchain: str
    triplet: str
    emulator: str
    packages: str

    @property
    def root(self) -> Path:
        return (TOOLS / "accuracy" / self.architecture).resolve()


TARGETS = {
    "arm64": Target("arm64", "aarch64", "aarch64-linux-gnu", "qemu-aarch64",
                    "python3.11 lua5.4 binutils-aarch64-linux-gnu graphicsmagick libunwind8 "
                    "libunwind-dev"),
    "armhf": Target("armhf", "armhf", "arm-linux-gnueabihf", "qemu-arm",
                    "python3.11-dbg libc6-dbg lua5.4 liblua5.4-0-dbg "
                    "binutils-arm-linux-gnueabihf-dbg libbinutils-dbg libctf0-dbg "
                    "graphicsmagick-dbg"),
}


def prepare(architecture: str, build: Path, folder: Path) -> str:
    """Gets the programs, builds the handler and the sampler, and returns what to preload."""
    target = TARGETS[architecture]
    cross = build / "cross" / f"accuracy-{target.toolchain}"
    for command in [
            [SOURCE / "scripts/unpack-packages", "--with-dependencies", architecture, target.root,
             *target.packages.split()],
            ["cmake", "-S", SOURCE, "-B", cross, "-GNinja", f"-DFAULTLINE_SYSROOT={target.root}",
             f"--toolchain={SOURCE}/cmake/toolchains/{target.toolchain}.cmake",
             "-DCMAKE_BUILD_TYPE=Release"],
            ["ninja", "-C", cross, "faultline-preload"],
            [f"{target.triplet}-gcc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o",
             folder / "sampler.so", SOURCE / "bench/accuracy/emulated_sampler.c"]]:
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return f"{folder}/sampler.so {shutil.copy(cross / 'lib/libfaultline-preload.so', folder)}"


def add_binaries(pid: int, root: Path, binaries: Binaries) -> None:
    maps = Path(f"/proc/{pid}/maps").read_text()
    for path in set(re.findall(rf"{re.escape(str(root))}/.*", maps)):
        if (binaries.whole / Path(path).name).exists():
            continue
        notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True).stdout
        for folder, name in re.findall(r"Build ID: (..)(\w+)", notes):
            binaries.add(path)
            for debug_file in root.glob(f"usr/lib/debug/.build-id/{folder}/{name}.debug"):
                shutil.copy(debug_file, binaries.whole)


def take_dumps(target: Target, command: list[str], preload: str, folder: Path,
               binaries: Binaries) -> Iterator[Path]:
    """Runs the command again and again. Without -singlestep, signals come only at branches."""
    store = folder / "store"
    for seed in itertools.count():
        settings = {"LD_PRELOAD": preload, "SAMPLER": f"{seed} {MEAN_INTERVAL_NS}",
                    "FAULTLINE_PRINT": "0", "FAULTLINE_DIR": store}
        options = [word for name, value in settings.items() for word in ("-E", f"{name}={value}")]
        with subprocess.Popen(
                ["prlimit", "--core=0", target.emulator, "-singlestep", "-L", str(target.root),
                 *options, *command], env={"PATH": os.environ["PATH"]}, cwd=folder,
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                while has_stopped(process.pid):
                    add_binaries(process.pid, target.root, binaries)
                    [dump] = store.rglob("*.dmp")
                    yield dump.replace(folder / "sample.dmp")
                    process.send_signal(signal.SIGCONT)
                assert process.wait() == 0, command
            finally:
                process.kill()


def walk(build: Path, binaries: Path, dump: Path) -> list[tuple[str, Stack]]:
    """The handler's walk, that of `show`, and one from the files alone, each with how it ended."""
    lines = subprocess.check_output([build / "bench/accuracy/accuracy-walk", binaries, dump],
                                    text=True).splitlines()
    return [(line.split()[0],
             [(int(pc, 16), trust) for pc, trust in re.findall(r" (\w+):(\S+)", line)])
            for line in lines]


def measure(options: argparse.Namespace, folder: Path) -> None:
    target, binaries = TARGETS[options.architecture], Binaries(folder)
    preload = prepare(options.architecture, options.build, folder)
    scores: dict[tuple[str, str], Score] = defaultdict(Score)
    left_out: Counter[str] = Counter()
    for program in list_emulated_programs(folder, target.root, target.triplet):
        if options.only and program.name not in options.only:
            continue
        dumps = take_dumps(target, program.command, preload, folder, binaries)
        for number, dump in enumerate(itertools.islice(dumps, options.samples)):
            ending, truth = walk(options.build, binaries.whole, dump)[2]
            if ending != "end-of-stack" or {trust for _, trust in truth[1:]} != {"cfi"}:
                left_out[program.name] += 1
                continue
            stacks = zip(["handler", "show"], walk(options.build, binaries.bare, dump))
            groups = [program.name, "ALL HELD OUT" if program.held_out else "ALL TUNED ON"]
            for (walker, (_, stack)), group in itertools.product(stacks, groups):
                scores[group, walker].add([pc for pc, _ in truth], stack)
            if options.keep:
                shutil.copy(dump, folder / f"{program.name}-{number}.dmp")
    print(f"{options.architecture:31} stacks   exact precision  recall  wrong frames by trust")
    for key in sorted(scores, key=lambda key: key[0].startswith("ALL")):
        print(f"{key[0]:22} {key[1]:8} {scores[key]}")
    print("Left out:", dict(left_out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    parser.add_argument("architecture", choices=TARGETS)
    parser.add_argument("--samples", type=int, default=100, help="of each program")
    parser.add_argument("--only", nargs="+", metavar="PROGRAM")
    parser.add_argument("--keep", type=Path, help="a new folder for the dumps and the binaries")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        folder.mkdir(exist_ok=True)
        measure(options, folder)


if __name__ == "__main__":
    main()
