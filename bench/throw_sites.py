#!/usr/bin/python3
"""What the throw sites library adds to a throw and its catch."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("FAULTLINE_TOOLS", HERE.parent / "build-tools"))
ROUNDS = 7
RUNTIMES = {
    "libstdc++": ["g++"],
    "libc++": ["clang++", "-nostdinc++", f"-isystem{TOOLS}/libc++", "-nostdlib++",
               "-l:libc++.so.1", "-l:libc++abi.so.1"],
}
# Frames outside the catch, which only we walk, and frames that the exception passes.
SHAPES = [(5, 1), (10, 5), (20, 20), (30, 1), (100, 1)]


def compare(faultline: Path, command: list[str], outside: int, inside: int) -> tuple[float, float]:
    environment = {**os.environ, "OUTSIDE": str(outside), "INSIDE": str(inside)}

    def time(*options: str) -> float:
        return float(subprocess.check_output([faultline, "run", *options, "--", *command],
                                             env=environment))
    rounds = [(time(), time("--throw-sites")) for _ in range(ROUNDS)]
    return min(plain for plain, _ in rounds), min(recorded for _, recorded in rounds)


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
                plain, recorded = compare(faultline, command, *shape)
                print(f"{runtime:9} {kind}  {shape[0]:3} frames outside, {shape[1]:2} inside  "
                      f"{plain:6.0f} ns  {recorded - plain:+5.0f} ns  {recorded / plain - 1:+6.1%}")


if __name__ == "__main__":
    main()
