#!/usr/bin/python3
"""Times `faultline import -` on a core of 4 GiB in a pipe, beside `cat` to /dev/null.

Usage: bench/import_core.py BUILD_DIR

The kernel must write cores beside the program, as with the core_pattern "core".
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GIB = 4
ROUNDS = 3
# One byte of each mapping is written, so that the kernel dumps all of it, as a sparse file.
CRASH = f"""
import ctypes, mmap, threading, time
for _ in range(100):
    threading.Thread(target=time.sleep, args=[60], daemon=True).start()
heap = mmap.mmap(-1, ({GIB} << 30) - 100 * (8 << 20), flags=mmap.MAP_PRIVATE)
heap[0] = 1
ctypes.string_at(0)
"""


def make_core(folder: Path) -> Path:
    unlimited = (resource.RLIM_INFINITY, resource.RLIM_INFINITY)
    subprocess.run([sys.executable, "-c", CRASH], cwd=folder,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, unlimited))
    [core] = folder.glob("core*")
    return core


def time_reader(core: Path, command: list[str]) -> tuple[float, float]:
    """Its seconds and its peak memory in MiB, with no symbol cache and an empty store."""
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        with subprocess.Popen(["cat", core], stdout=subprocess.PIPE) as writer:
            result = subprocess.run(["/usr/bin/time", "-f%M", *command], stdin=writer.stdout,
                                    stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True,
                                    env={"HOME": home})
        return time.perf_counter() - start, int(result.stderr) / 1024


def main() -> None:
    readers = {"cat": ["/bin/cat"],
               "faultline": [str(Path(sys.argv[1]).resolve() / "bin/faultline"), "import", "-"]}
    with tempfile.TemporaryDirectory() as folder:
        core = make_core(Path(folder))
        time_reader(core, readers["cat"])  # fills the page cache
        rounds = [{name: time_reader(core, command) for name, command in readers.items()}
                  for _ in range(ROUNDS)]
        cat, ours = (statistics.median(row[name][0] for row in rounds) for name in readers)
        print(f"A core of {core.stat().st_size / 2**30:.1f} GiB: cat {cat:.2f} s, faultline "
              f"{ours:.2f} s ({ours / cat:.2f}x; target 1.2x), at most "
              f"{max(row['faultline'][1] for row in rounds):.0f} MiB (target 64)")


if __name__ == "__main__":
    main()
