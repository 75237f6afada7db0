"""The programs, reports and stores of any size that the benchmarks work on. Each is made once."""

import functools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

SUBJECT = Path(__file__).with_name("wide_subject.py")
HOP = "int hop(int (**next)(void *)) { return (*next)(next + 1) + 1; }"
BUILD_ID = bytes(range(0xa0, 0xb4))
USUAL_COUNT = 1000  # of functions and of addresses
# Stores are filled with the reports of these, and of Python.
OTHER_CRASHES = [["perl", "-e", "@x = sort { kill 'ABRT', $$ } 1, 2"],
                 ["sqlite3", ":memory:", ".shell kill -SEGV $PPID"]]


def add_report(folder: Path, original: Path, is_sent: bool = False,
               copy_file: Callable[[Path, Path], object] = shutil.copy) -> Path:
    """Copies a dump and its resolved frames under a new id."""
    copy = folder / f"{uuid.uuid4().hex}.dmp"
    folder.mkdir(exist_ok=True)
    for suffix in ".dmp", ".resolved":
        copy_file(original.with_suffix(suffix), copy.with_suffix(suffix))
    if is_sent:
        record = {"time": 1, "destination": "https://example.com", "server_id": copy.stem}
        copy.with_suffix(".sent").write_text(json.dumps(record))
    return copy


class Inputs:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.faultline, self.scratch = str(build / "bin" / "faultline"), scratch
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(scratch)}

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def output(self, *command: str | Path, check: bool = True) -> str:
        return subprocess.run(command, env=self.environment, capture_output=True, text=True,
                              errors="replace", check=check, timeout=300).stdout

    def compile(self, source: str, *flags: str | Path) -> Path:
        program = self.folder() / "generated"
        program.with_suffix(".c").write_text(source)
        self.output("gcc", "-g", "-w", "-o", program, program.with_suffix(".c"), *flags)
        return program

    @functools.cache
    def modules(self, count: int) -> Path:
        """A folder of libraries that differ in their build ids."""
        folder = self.folder()
        library = self.compile(HOP, "-shared", "-fPIC", f"-Wl,--build-id=0x{BUILD_ID.hex()}")
        for number in range(count):
            (folder / f"{number}.so").write_bytes(
                library.read_bytes().replace(BUILD_ID, os.urandom(len(BUILD_ID))))
        return folder

    @functools.cache
    def program(self, axis: str, size: int) -> Path:
        """One with that many modules or functions."""
        if axis == "modules":
            return self.compile("int main() {}", "-Wl,--no-as-needed",
                                *self.modules(size).iterdir())
        functions = range(size if axis == "functions" else USUAL_COUNT)
        return self.compile("".join(f"int f{n}(int x) {{ return x * {n}; }}\n" for n in functions)
                            + "int main() {}")

    @functools.cache
    def addresses(self, axis: str, size: int) -> Path:
        """A file of addresses that are scattered over that program."""
        symbols = self.output("nm", self.program(axis, size)).splitlines()
        starts = [int(line.split()[0], 16) for line in symbols if " T f" in line]
        generator, path = random.Random(1), self.folder() / "addresses"
        path.write_text("".join(f"{generator.choice(starts) + generator.randrange(12):#x}\n"
                                for _ in range(size if axis == "addresses" else USUAL_COUNT)))
        return path

    def subject(self, axis: str, size: int) -> list[str]:
        folder = [str(self.modules(size))] if axis == "modules" else []
        return [sys.executable, "-S", str(SUBJECT), axis, str(size), *folder]

    @functools.cache
    def running(self, axis: str, size: int) -> "subprocess.Popen[bytes]":
        """It ends when we do, and its input with us."""
        process = subprocess.Popen(self.subject(axis, size), stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, env={"STAY": "1"})
        assert process.stdout and process.stdout.readline()
        return process

    def crash(self, command: list[str]) -> Path:
        store = self.folder()
        self.output(self.faultline, "run", "--dir", store, "--", *command, check=False)
        self.output(self.faultline, "show", "--dir", store, "--threads")
        [dump] = store.rglob("*.dmp")
        return dump

    @functools.cache
    def dump(self, axis: str, size: int) -> Path:
        """It has its resolved frames beside it."""
        return self.crash(self.subject(axis, size))

    def unresolved(self, axis: str, size: int) -> Path:
        """The dump alone, with the symbol cache emptied."""
        dump = Path(shutil.copy(self.dump(axis, size), self.folder()))
        shutil.rmtree(self.scratch / ".cache", ignore_errors=True)
        return dump

    @functools.cache
    def core(self, axis: str, size: int) -> Path:
        core = self.folder() / "core"
        self.output("gdb", "-batch", "-nx", "-readnever", "-ex=set environment MALLOC_ARENA_MAX 1",
                    "-ex=run", f"-ex=gcore {core}", "--args", *self.subject(axis, size))
        return core

    @functools.cache
    def originals(self) -> list[Path]:
        return [self.dump("threads", 1), *map(self.crash, OTHER_CRASHES)]

    def new_store(self, axis: str, size: int) -> Path:
        """That many reports, sent reports or programs, or else one report of that size."""
        store, is_many = self.folder(), axis in ("reports", "sent", "programs")
        originals = self.originals() if is_many else [self.dump(axis, size)]
        own = self.folder()  # file systems limit a file's links
        originals = [add_report(own, original) for original in originals]
        for number in range(size if is_many else 1):
            add_report(store / (f"p{number}" if axis == "programs" else "calls"),
                       originals[number % len(originals)], axis == "sent", os.link)
        return store

    @functools.cache
    def store(self, axis: str, size: int) -> Path:
        """For commands that leave it as it is."""
        return self.new_store(axis, size)
