#!/usr/bin/python3
"""How true the stacks are when CFI is withheld, beside Breakpad's walk of the same dumps.

The truth is the walk of the compiler's own unwinder, with all CFI. The innermost frame, which
every walker has from the registers, is not counted."""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from accuracy_programs import Program, list_programs
from accuracy_samples import KEEPS_CFI, Binaries, Sample, take_samples

TOOLS = Path(os.environ.get("FAULTLINE_TOOLS", Path(__file__).resolve().parents[1] / "build-tools"))
BREAKPAD = TOOLS / "node_modules" / "minidump" / "bin" / "linux-x64"
CASES = ["all CFI", "one function without", "program without"]

Stack = list[tuple[int, str]]  # each frame's pc and trust


class Score:
    def __init__(self) -> None:
        self.stacks = self.exact = self.true_frames = 0
        self.frames: Counter[str] = Counter()
        self.wrong: Counter[str] = Counter()

    def add(self, truth: list[int], stack: Stack) -> None:
        self.stacks += 1
        self.exact += truth == [pc for pc, _ in stack]
        self.true_frames += len(truth) - 1
        left = Counter(truth[1:])
        for pc, trust in stack[1:]:
            self.frames[trust] += 1
            self.wrong[trust] += left[pc] <= 0
            left[pc] -= 1

    def __str__(self) -> str:
        right = self.frames.total() - self.wrong.total()
        errors = ", ".join(f"{trust} {self.wrong[trust]}/{count}"
                           for trust, count in sorted(self.frames.items()))
        return (f"{self.stacks:6} {self.exact / self.stacks:7.2%} "
                f"{right / max(self.frames.total(), 1):9.2%} {right / self.true_frames:7.2%}  "
                f"{errors}")


def walk_with_faultline(build: Path, binaries: Path, dump: Path) -> dict[str, Stack]:
    lines = subprocess.check_output([build / "bench/accuracy/accuracy-walk", binaries, dump],
                                    text=True).splitlines()
    return {walker: [(int(pc, 16), trust) for pc, trust in re.findall(r" (\w+):(\S+)", line)]
            for walker, line in zip(["handler", "show"], lines)}


def walk_with_breakpad(symbols: Path, dump: Path) -> Stack:
    text = subprocess.run([BREAKPAD / "minidump_stackwalk", dump, symbols], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=True).stdout
    frames = re.findall(r"rip = 0x(\w+)\s+Found by: (.*)", text)
    return [(int(pc, 16), method.split()[-1]) for pc, method in frames]


def write_breakpad_symbols(symbols: Path) -> None:
    """Gives it the CFI that our walker keeps too. It would take minutes to read lines as well."""
    for path in re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/true"], text=True)):
        assert KEEPS_CFI.match(Path(path).name)
        text = subprocess.run([BREAKPAD / "dump_syms", path], capture_output=True, text=True).stdout
        _, _, _, identity, name = text[:text.index("\n")].split()
        (symbols / name / identity).mkdir(parents=True)
        (symbols / name / identity / f"{name}.sym").write_text(text)


def walk_sample(build: Path, folder: Path, binaries: Binaries,
                sample: Sample) -> Iterator[tuple[str, dict[str, Stack]]]:
    yield CASES[0], walk_with_faultline(build, binaries.whole, sample.dumps[0])
    with binaries.withholding(sample.withheld):
        yield CASES[1], walk_with_faultline(build, binaries.whole, sample.dumps[1])
    yield CASES[2], {**walk_with_faultline(build, binaries.bare, sample.dumps[2]),
                     "Breakpad": walk_with_breakpad(folder / "symbols", sample.dumps[2])}


def explain(sample: Sample, title: str, stack: Stack) -> None:
    def place(pc: int) -> str:
        return next((f"{Path(path).name}+{pc - start + offset:x}"
                     for start, end, offset, path in sample.mappings if start <= pc < end), hex(pc))

    same = len(os.path.commonprefix([sample.truth, [pc for pc, _ in stack]]))
    print(f"{title}: after {place(sample.truth[same - 1])} (#{same - 1})",
          "true", *map(place, sample.truth[same:same + 2]),
          "walked", *(f"{place(pc)}:{trust}" for pc, trust in stack[same:same + 2]))


def sample_program(build: Path, folder: Path, program: Program,
                   binaries: Binaries) -> Iterator[Sample]:
    # A copy of the handler finds no reporter beside it, and so starts none.
    handler = shutil.copy(build / "lib/libfaultline-preload.so", folder)
    preload = f"{build}/bench/accuracy/libaccuracy-sampler.so {handler}"
    for seed in itertools.count():
        yield from take_samples(program.command, preload, folder, binaries, seed)


def measure(options: argparse.Namespace, folder: Path) -> dict[tuple[str, str, str], Score]:
    scores: dict[tuple[str, str, str], Score] = defaultdict(Score)
    binaries = Binaries(folder)
    write_breakpad_symbols(folder / "symbols")
    for program in list_programs(folder):
        if options.only and program.name not in options.only:
            continue
        groups = [f"{program.name} ({program.kind})",
                  "ALL HELD OUT" if program.held_out else "ALL TUNED ON"]
        samples = sample_program(options.build, folder, program, binaries)
        for sample in itertools.islice(samples, options.samples):
            for case, stacks in walk_sample(options.build, folder, binaries, sample):
                for (walker, stack), group in itertools.product(stacks.items(), groups):
                    scores[case, group, walker].add(sample.truth, stack)
                    if (options.explain and group == groups[0] and walker != "Breakpad"
                            and [pc for pc, _ in stack] != sample.truth):
                        explain(sample, f"{program.name}, {case}, {walker}", stack)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    parser.add_argument("--samples", type=int, default=300, help="of each program")
    parser.add_argument("--only", nargs="+", metavar="PROGRAM")
    parser.add_argument("--explain", action="store_true", help="say where each wrong stack errs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scores = measure(options, Path(folder))
    for case in CASES:
        print(f"\n{case:31} stacks   exact precision  recall  wrong frames by trust")
        rows = [key for key in scores if key[0] == case]
        for key in sorted(rows, key=lambda key: key[1].startswith("ALL")):
            print(f"{key[1]:22} {key[2]:8} {scores[key]}")


if __name__ == "__main__":
    main()
