#!/usr/bin/python3
"""What the return stack adds to a call, beside the C library's hooks, which do nothing."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROUNDS = 9


def main() -> None:
    lib = Path(sys.argv[1]).resolve() / "lib"
    instrument = "-finstrument-functions"
    variants: dict[str, list[str]] = {
        "no hooks": [],
        "libc's empty hooks": [instrument],
        "return stack": [instrument, f"-L{lib}", f"-Wl,-rpath,{lib}", "-lfaultline-return-stack",
                         "-lfaultline-return-ring"],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, flags in variants.items():
            subprocess.run(["gcc", "-O2", f"-I{HERE.parent}", HERE / "return_stack.c", *flags,
                            "-o", Path(folder, name)], check=True)
        rounds = [{name: float(subprocess.check_output([Path(folder, name)])) for name in variants}
                  for _ in range(ROUNDS)]
    for name in variants:
        added = statistics.median(times[name] - times["no hooks"] for times in rounds)
        print(f"{name:22} {added:+5.2f} ns a call")


if __name__ == "__main__":
    main()
