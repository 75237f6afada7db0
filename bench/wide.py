#!/usr/bin/python3
"""Times every command and public function at a usual size and at ten times that size.

Usage: bench/wide.py BUILD_DIR [--scale N] [--only REGEX]

Each time is the least of a few, taken in turns. Growth beyond the job's is flagged. Fixed costs
can hide a quadratic term, which `--scale 10` brings out by making both sizes ten times larger.
"""

import argparse
import contextlib
import functools
import json
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import IO, NamedTuple

from upload import Sink
from wide_inputs import Inputs

HEADERS = Path(__file__).resolve().parents[1] / "include" / "faultline"
ROUNDS, STEP = 3, 10
TOLERANCE = 1.6  # for noise, caches and sorting
FLAT, LINEAR = 1, STEP  # how much the job grows
LIMITS = {"annotations": 60, "attachments": 15, "ranges": 4000, "KiB": 4000, "characters": 500}

PROCESS = {"threads": 20, "stacks": 10, "frames": 100, "modules": 30, "mappings": 500,
           "KiB": 400, "annotations": 6, "ranges": 400}
STACKS = {axis: PROCESS[axis] for axis in ("threads", "frames", "modules")}
CORES = {**STACKS, "modules": 10}  # gdb, which writes them, is slow with many modules
PAYLOAD = {axis: PROCESS[axis] for axis in ("threads", "KiB")}
STORE = {"reports": 200}

# A word in capitals stands for an input of the axis's size: see Bench.expand().
COMMANDS = [
    ("run --dir EMPTY -- SUBJECT", PROCESS, LINEAR),
    ("run --dir STORE -- true", STORE, FLAT),
    ("run --heap-guard=1 --throw-sites --dir EMPTY -- SUBJECT", STACKS, LINEAR),
    ("run --referenced-memory --dir EMPTY -- SUBJECT", {**STACKS, "mappings": 500}, LINEAR),
    ("run --ptrace --dir EMPTY -- SUBJECT", {**STACKS, "mappings": 500}, LINEAR),
    ("capture --dir EMPTY PID", {"threads": 20, "stacks": 10, "mappings": 500}, LINEAR),
    ("list --dir STORE", {**STORE, "sent": 200, "programs": 50}, LINEAR),
    ("list --dir STORE", PAYLOAD, FLAT),
    ("list --json --dir STORE", {**STORE, "sent": 200}, LINEAR),
    ("list --group --dir STORE", STORE, LINEAR),
    ("list --paths --dir STORE", STORE, LINEAR),
    ("show latest --dir STORE", STORE, LINEAR),
    ("show DUMP", PROCESS, LINEAR),
    ("show --threads DUMP", {"threads": 20, "stacks": 10}, LINEAR),
    ("show --threads UNRESOLVED", STACKS, LINEAR),
    ("show --threads --full DUMP", PROCESS, LINEAR),
    ("show --threads --full --json DUMP", PROCESS, LINEAR),
    ("show --attachment log DUMP", {"KiB": 400}, LINEAR),
    ("show --threads CORE", CORES, LINEAR),
    ("rm --dir NEW_STORE IDS", STORE, LINEAR),
    ("prune --all --dir NEW_STORE", STORE, LINEAR),
    ("symbolize --no-cache -e PROGRAM", {"functions": 1000, "addresses": 1000}, LINEAR),
    ("symbolize -e PROGRAM", {"functions": 1000, "addresses": 1000}, LINEAR),
    ("symbolize --index -e PROGRAM", {"functions": 1000, "addresses": 1000}, LINEAR),
    ("import --dir EMPTY CORE", CORES, LINEAR),
    ("import --dir NEW_STORE DUMP", STORE, LINEAR),
    ("debug --lldb true DUMP", STACKS, LINEAR),
    ("doctor PROGRAM", {"functions": 1000, "modules": 30}, LINEAR),
    ("pack -o - DUMP", PROCESS, LINEAR),
    ("pack --frames-only -o - DUMP", STACKS, LINEAR),
    ("upload --url URL --dir NEW_STORE", {"reports": 20, **PAYLOAD}, LINEAR),
    ("upload --url URL --protocol sentry --dir NEW_STORE", {"reports": 20, **PAYLOAD}, LINEAR),
    ("upload --url URL --protocol zip --dir NEW_STORE", {"reports": 20, **PAYLOAD}, LINEAR),
    ("upload --url URL --dry-run --dir STORE", {"reports": 20, **PAYLOAD}, LINEAR),
    ("upload-symbols --replace --url COLLECTOR PROGRAM", {"functions": 1000}, LINEAR),
    ("serve --port 0 --dir NEW_STORE", {"reports": 20, **PAYLOAD}, LINEAR),
]

# The cases of calls.c, each with the input that it works on.
CALLS = [
    ("default_options,init,shutdown STORE", {**STORE, "threads": 20, "modules": 30}, FLAT),
    ("init_error,last_run_crashed STORE", STORE, FLAT),
    ("protect_thread", {"threads": 20}, FLAT),
    ("set_consent NEW_STORE", STORE, FLAT),
    ("annotate", {"annotations": 6}, FLAT),
    ("annotate", {"characters": 50}, LINEAR),
    ("set_fingerprint", {"characters": 50}, LINEAR),
    ("set_fatal_message", {"characters": 50}, LINEAR),
    ("breadcrumb", {"characters": 20}, LINEAR),
    ("attach_file,attach_memory,detach", {"attachments": 1, "KiB": 400}, FLAT),
    ("register_code,unregister_code", {"ranges": 400}, FLAT),
    ("capture_report", {**STACKS, "KiB": 400, "annotations": 6, "ranges": 400}, LINEAR),
    ("capture_report NEW_STORE", STORE, LINEAR),
    ("capture_report:parked", {"threads": 20}, LINEAR),
    ("backtrace", {"frames": 20}, LINEAR),
    ("backtrace", {"threads": 20, "modules": 30}, FLAT),
    ("watchdog", {"threads": 20}, FLAT),
    ("heartbeat", {"threads": 20}, FLAT),
    ("list_open,list_close STORE", STORE, LINEAR),
    ("list_entry STORE", STORE, LINEAR),
    ("report_open,report_close DUMP", PROCESS, LINEAR),
    ("report_thread,report_frame DUMP", STACKS, LINEAR),
    ("report_get,report_count DUMP", {"threads": 20}, LINEAR),
    ("report_key DUMP", {"annotations": 6}, LINEAR),
    ("report_attachment DUMP", {"KiB": 400}, FLAT),
    ("upload NEW_STORE", {"reports": 20, **PAYLOAD}, LINEAR),
]


class Size(NamedTuple):
    axis: str
    amount: int


class Bench:
    def __init__(self, build: Path, scratch: Path, url: str) -> None:
        self.inputs, self.driver, self.url = Inputs(build, scratch), build / "bench" / "calls", url
        self.inputs.environment["FAULTLINE_SYMBOL_KEY"] = "key"
        self.cleanup = contextlib.ExitStack()

    @functools.cached_property
    def collector_url(self) -> str:
        process = self.cleanup.enter_context(subprocess.Popen(
            [self.inputs.faultline, "serve", "--port", "0", "--dir", self.inputs.folder()],
            env=self.inputs.environment, stdout=subprocess.PIPE, text=True))
        self.cleanup.callback(process.terminate)
        assert process.stdout
        return str(process.stdout.readline().split()[1].split("?")[0])

    def expand(self, word: str, size: Size, before: list[str]) -> list[str]:
        inputs = self.inputs
        one_report = Size("threads", 1) if size.axis == "reports" else size
        meanings: dict[str, Callable[[], object]] = {
            "URL": lambda: self.url,
            "COLLECTOR": lambda: self.collector_url,
            "EMPTY": inputs.folder,
            "STORE": lambda: inputs.store(*size),
            "NEW_STORE": lambda: inputs.new_store(*size),
            "IDS": lambda: [dump.stem for dump in Path(before[-1]).rglob("*.dmp")],
            "SUBJECT": lambda: inputs.subject(*size),
            "PID": lambda: inputs.running(*size).pid,
            "DUMP": lambda: inputs.dump(*one_report),
            "UNRESOLVED": lambda: inputs.unresolved(*size),
            "CORE": lambda: inputs.core(*size),
            "PROGRAM": lambda: inputs.program(*size),
        }
        meaning = meanings[word]() if word in meanings else word
        return meaning if isinstance(meaning, list) else [str(meaning)]

    def time_command(self, line: str, size: Size) -> float:
        command = [self.inputs.faultline]
        for word in line.split():
            command += self.expand(word, size, command)
        source = self.inputs.addresses(*size) if "symbolize" in command else Path("/dev/null")
        with source.open() as stdin, tempfile.TemporaryFile() as stderr:
            start = time.perf_counter()
            with subprocess.Popen(command, env=self.inputs.environment, stdin=stdin, stderr=stderr,
                                  stdout=subprocess.PIPE if "serve" in command
                                  else subprocess.DEVNULL) as process:
                try:
                    await_index(process.stdout) if process.stdout else process.wait()
                    elapsed = time.perf_counter() - start
                finally:
                    process.terminate()
            if process.returncode != (-signal.SIGSEGV if "SUBJECT" in line else 0):
                stderr.seek(0)
                sys.exit(f"{line} with {size} ended with {process.returncode}: {stderr.read()!r}")
        return elapsed

    def time_call(self, line: str, size: Size) -> float:
        case, _, word = line.partition(" ")
        store, path = str(self.inputs.folder()), ""
        if word == "DUMP":
            [path] = self.expand(word, size, [])
        elif word:
            [store] = self.expand(word, size, [])
        if size.axis == "modules" and not path:
            path = f"{self.inputs.modules(size.amount)}/"
        # A report or a store that has the size stands in for a process that has it.
        axis = "input" if word == "DUMP" or case == "upload" else size.axis
        environment = {**self.inputs.environment, "FAULTLINE_DIR": store, "FAULTLINE_PRINT": "0"}
        command = [str(self.driver), case, axis, str(size.amount), path, self.url]
        return float(subprocess.check_output(command, env=environment)) / 1e9


def await_index(output: IO[bytes]) -> None:
    """Until the collector has found, symbolized and listed the reports in its store."""
    found = re.search(r"(http://\S+/)\?token=(\S+)", output.readline().decode())
    assert found, "the collector did not start"
    request = urllib.request.Request(f"{found[1]}api/groups",
                                     headers={"Authorization": f"Bearer {found[2]}"})
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(30_000):
        totals = json.load(client.open(request))["totals"]
        if totals["reports"] and not totals["waiting"]:
            return
        time.sleep(0.005)
    sys.exit("the collector did not finish")


def check_coverage(inputs: Inputs) -> None:
    listed = inputs.output(inputs.faultline, "--help").split("Commands:\n")[1].split("\n\n")[0]
    public = {line.split()[0] for line in listed.splitlines()}
    for header in HEADERS.glob("*.h"):
        code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
        public.update(re.findall(r"\b(faultline_\w+)\(", code))
    public.discard("faultline_options")  # a constructor, in C++
    timed = {line.split()[0] for line, _, _ in COMMANDS}
    timed.update(f"faultline_{name}" for line, _, _ in CALLS
                 for name in re.split("[ :]", line)[0].split(","))
    if public - timed:
        sys.exit(f"Not timed: {', '.join(sorted(public - timed))}. Add them to {__file__}.")


def duration(seconds: float) -> str:
    step = (seconds < 1e-3) + (seconds < 1e-6)
    return f"{seconds * 1000 ** (step + 1):7.1f} {['ms', 'µs', 'ns'][step]}"


def compare(timer: Callable[[str, Size], float], line: str, large: Size, job: int) -> bool:
    """Prints a row, and returns whether it grew faster than its job."""
    sizes = [Size(large.axis, large.amount // STEP), large]
    rounds = [[timer(line, size) for size in sizes] for _ in range(ROUNDS)]
    before, after = (min(times[index] for times in rounds) for index in (0, 1))
    is_steep = after / before > job * TOLERANCE
    print(f"{line:51} {sizes[0].amount:5} {large.axis:11} {duration(before)} {duration(after)} "
          f"{after / before:5.1f}x {job:2}x{'  TOO STEEP' if is_steep else ''}", flush=True)
    return is_steep


def run_all(bench: Bench, scale: int, only: str) -> None:
    check_coverage(bench.inputs)
    print(f"{'':51} {'Usual size':17} {'Time':>10} {'At 10x':>10} Growth Job")
    steep = []
    for timer, rows in (bench.time_command, COMMANDS), (bench.time_call, CALLS):
        for line, axes, job in rows:
            for axis, usual in axes.items():
                large = Size(axis, min(usual * scale * STEP, LIMITS.get(axis, sys.maxsize)))
                if re.search(only, f"{line} {axis}"):
                    steep.append(compare(timer, line, large, job))
    if not steep:
        sys.exit(f"No row matches {only}")
    print(f"{sum(steep)} of {len(steep)} grew faster than their jobs.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--only", default="", help="rows whose text or axis matches")
    arguments = parser.parse_args()
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink, \
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        bench = Bench(arguments.build.resolve(), Path(scratch),
                      f"http://key@127.0.0.1:{sink.server_port}/1")
        with bench.cleanup:
            run_all(bench, arguments.scale, arguments.only)
        sink.shutdown()


if __name__ == "__main__":
    main()
