"""Grows the Python interpreter along one axis and crashes it, for wide.py.

Usage: faultline run -- python3 wide_subject.py AXIS SIZE [MODULE_FOLDER]

With STAY in its environment it waits for the end of its input instead.
"""

import ctypes
import mmap
import os
import random
import sys
import threading
import time
from collections.abc import Callable

PROCESS = ctypes.CDLL(None)
ARRIVALS = threading.Semaphore(0)
KEPT: list[object] = []


def threads(count: int) -> None:
    for _ in range(count):
        threading.Thread(target=time.sleep, args=[600], daemon=True).start()


def descend(path: int) -> None:
    """Each bit of the path chooses the interpreter's functions that the stack passes through."""
    if path == 1:
        ARRIVALS.release()
        time.sleep(600)
    (list if path % 2 else tuple)(map(descend, [path // 2]))


def stacks(count: int) -> None:
    """Threads of which no two have the same stack."""
    for number in range(count):
        threading.Thread(target=descend, args=[1 << 14 | number], daemon=True).start()
        ARRIVALS.acquire()


def frames(count: int) -> None:
    """Each level passes through about five of the interpreter's own functions."""
    list(map(frames, [count - 5])) if count > 0 else ctypes.string_at(0)


def modules(count: int) -> None:
    """The stack passes through every one of them."""
    hops = [ctypes.CDLL(f"{sys.argv[3]}/{number}.so").hop for number in range(count)]
    addresses = [ctypes.cast(hop, ctypes.c_void_p) for hop in hops[1:]]
    hops[0]((ctypes.c_void_p * count)(*addresses))


def mappings(count: int) -> None:
    KEPT.extend(mmap.mmap(-1, 4096) for _ in range(count))


def attachment(kibibytes: int) -> None:
    KEPT.append(content := random.Random(1).randbytes(kibibytes * 512).hex().encode())
    assert PROCESS.faultline_attach_memory(b"log", content, len(content)) == 0


def annotations(count: int) -> None:
    for number in range(count):
        assert PROCESS.faultline_annotate(b"key%d" % number, b"value" * 20) == 0
        PROCESS.faultline_breadcrumb(b"step", b"%d" % number)


def ranges(count: int) -> None:
    for number in range(count):
        assert PROCESS.faultline_register_code(65536 + 64 * number, 64, b"jit%d" % number) == 0


AXES: dict[str, Callable[[int], None]] = {
    "threads": threads, "stacks": stacks, "frames": frames, "modules": modules,
    "mappings": mappings, "KiB": attachment, "annotations": annotations, "ranges": ranges}

if __name__ == "__main__":
    threading.stack_size(256 * 1024)
    sys.setrecursionlimit(1 << 20)
    AXES[sys.argv[1]](int(sys.argv[2]))
    if "STAY" in os.environ:
        print("ready", flush=True)
        sys.exit(sys.stdin.read() or 0)
    ctypes.string_at(0)
