"""Stops a program at random instants, and yields its true stack with real dumps of that instant."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

KEEPS_CFI = re.compile(r"libc\.so|ld-linux")
COPIES = 3
MEAN_INTERVAL_NS = 4_000_000


@dataclass
class Sample:
    truth: list[int]
    dumps: list[Path]  # with all CFI, without one function's, and without the program's
    withheld: tuple[str, int] | None  # that function's file, and the offset in it of its FDE
    mappings: list[tuple[int, int, int, str]]


def erase_sections(path: Path, names: set[str]) -> None:
    listing = subprocess.check_output(["readelf", "-SW", path], text=True)
    with path.open("r+b") as file:
        for name, offset, size in re.findall(r"\] (\S+) +\S+ +\w+ (\w+) (\w+)", listing):
            if name in names:
                file.seek(int(offset, 16))
                file.write(bytes(int(size, 16)))


class Binaries:
    """Copies of a program's files: whole, and without CFI or any symbol table."""

    def __init__(self, folder: Path) -> None:
        self.whole, self.bare = folder / "whole", folder / "bare"
        self.whole.mkdir()
        self.bare.mkdir()

    def add(self, path: str) -> None:
        name = Path(path).name
        if not (self.whole / name).exists():
            shutil.copyfile(path, self.whole / name)
            shutil.copyfile(path, self.bare / name)
            if not KEEPS_CFI.match(name):
                erase_sections(self.bare / name,
                               {".eh_frame", ".eh_frame_hdr", ".ARM.exidx", ".dynsym", ".symtab"})

    @contextmanager
    def withholding(self, fde: tuple[str, int] | None) -> Iterator[None]:
        """Empties an FDE's address range for a while. The vDSO has no file in which to do that."""
        if not fde:
            yield
            return
        with (self.whole / Path(fde[0]).name).open("r+b", buffering=0) as file:
            size = os.pread(file.fileno(), 4, fde[1] + 12)
            os.pwrite(file.fileno(), bytes(4), fde[1] + 12)
            yield
            os.pwrite(file.fileno(), size, fde[1] + 12)


def read_mappings(pid: int, binaries: Binaries) -> list[tuple[int, int, int, str]]:
    found = re.findall(r"(\w+)-(\w+) (\S+) (\w+) \S+ \d+ +(/.*)",
                       Path(f"/proc/{pid}/maps").read_text())
    for path in {path for _, _, permissions, _, path in found if "x" in permissions}:
        binaries.add(path)
    return [(int(start, 16), int(end, 16), int(offset, 16), path)
            for start, end, _, offset, path in found]


def collect(pid: int, line: str, dumps: list[Path], binaries: Binaries) -> Sample:
    fde, *truth = [int(word, 16) for word in line.split()[1:]]
    mappings = read_mappings(pid, binaries)
    places = [(path, fde - start + offset) for start, end, offset, path in mappings
              if start <= fde < end]
    return Sample(truth, dumps, places[0] if places else None, mappings)


def has_stopped(pid: int) -> bool:
    """Waits until the process stops or ends."""
    event = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
    return event is not None and event.si_code == os.CLD_STOPPED


def take_samples(command: list[str], preload: str, folder: Path,
                 binaries: Binaries, seed: int) -> Iterator[Sample]:
    """Runs the command once. Each sample's dumps last until the next is asked for."""
    store, log = folder / "store", folder / "log"
    dumps: list[Path] = []
    environment = {"PATH": os.environ["PATH"], "LD_PRELOAD": preload, "FAULTLINE_PRINT": "0",
                   "FAULTLINE_DIR": str(store), "SAMPLER": f"{seed} {MEAN_INTERVAL_NS}"}
    with log.open("w") as errors, log.open(errors="replace") as lines, subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=errors) as process:
        try:
            while has_stopped(process.pid):
                [dump] = store.rglob("*.dmp")
                dumps.append(dump.replace(folder / f"{len(dumps)}.dmp"))
                if len(dumps) == COPIES:
                    line = [line for line in lines.readlines() if line.startswith("sample ")][-1]
                    yield collect(process.pid, line, dumps, binaries)
                    dumps = []
                process.send_signal(signal.SIGCONT)
        finally:
            process.kill()
