#!/usr/bin/python3
"""What the throw sites library adds to a throw and its catch."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("FAULTLINE_TOOLS", HERE.parent / "build-tools"))
ROUNDS = 11
RUNTIMES = {
    "libstdc++": ["g++"],
    "libstdc++, frame pointers": ["g++", "-fno-omit-frame-pointer"],
    "libc++": ["clang++", "-nostdinc++", f"-isystem{TOOLS}/libc++", "-nostdlib++",
               "-l:libc++.so.1", "-l:libc++abi.so.1"],
}
# Frames outside the catch, which only we walk; frames that the exception passes; whether each
# stack is new.
SHAPES = [(5, 1, False), (10, 5, False), (20, 20, False), (30, 1, False), (100, 1, False),
          (10, 5, True), (100, 1, True)]


def compare(faultline: Path, command: list[str], outside: int, inside: int,
            moves: bool) -> tuple[float, float]:
    """The time without the library, and the median of what it adds within a pair of runs."""
    environment = {**os.environ, "OUTSIDE": str(outside), "INSIDE": str(inside),
                   **({"MOVES": "1"} if moves else {})}

    def time(*options: str) -> float:
        return float(subprocess.check_output([faultline, "run", *options, "--", *command],
                                             env=environment))
    rounds = [(time(), time("--throw-sites")) for _ in range(ROUNDS)]
    return (statistics.median(plain for plain, _ in rounds),
            statistics.median(recorded - plain for plain, recorded in rounds))


def main() -> None:
    faultline = Path(sys.argv[1]).resolve() / "bin/faultline"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FAULTLINE_DIR"] = folder
        host, program, plugin = (f"{folder}/{name}" for name in ["host", "program", "plugin.so"])
        subprocess.run(["gcc", HERE.parent / "tests/programs/addons/plugin_host.c", "-o", host],
                       check=True)
        for runtime, (compiler, *flags) in RUNTIMES.items():
            build = [compiler, "-O2", "-fPIC", str(HERE / "throw_sites.cc"), *flags]
            subprocess.run([*build, "-o", program], check=True)
            subprocess.run([*build, "-shared", "-o", plugin], check=True)
            commands = {"program": [program], "plug-in": [host, plugin, "measure"]}
            for (kind, command), shape in itertools.product(commands.items(), SHAPES):
                plain, added = compare(faultline, command, *shape)
                print(f"{runtime:25} {kind}  {shape[0]:3} frames outside, {shape[1]:2} inside, "
                      f"{'new ' if shape[2] else 'same'} {plain:6.0f} ns  {added:+5.0f} ns  "
                      f"{added / plain:+6.1%}")


if __name__ == "__main__":
    main()
