#!/usr/bin/python3
"""The heap guard beside AddressSanitizer and GWP-ASan, and what it costs real programs.

    bench/heap_guard.py BUILD_DIR [bugs | calls | python | sqlite | compiler | redis]...
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
BUGS = SOURCE / "tests/programs/addons/heap_bugs.cc"
DEFAULT_RATE, NEVER = 20000, 1000000000
ROUNDS = int(os.environ.get("ROUNDS", 41))
LENGTH = int(os.environ.get("LENGTH", 1))  # multiplies the work of SQLite and Redis
CPUS = sorted(os.sched_getaffinity(0))
ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}
FLOORS = {"forwarder": ["-DFORWARDER"], "sampler": ["-DFORWARDER", "-DSAMPLER"]}
ASAN_KINDS = {"heap-use-after-free": "use-after-free", "heap-buffer-overflow": "heap-overflow",
              "attempting double-free": "double-free", "attempting free": "heap-corruption"}

PYTHON = """
import json, re
rows = [{"id": i, "text": "word%d " % i * (i % 150), "list": list(range(i % 200))}
        for i in range(3000)]
for _ in range(3):
    for row in json.loads(json.dumps(rows)):
        sorted(re.split(" ", row["text"].upper()))
"""
SQL = """
create table t(id integer primary key, name text, n);
with recursive c(x) as (select 1 union all select x + 1 from c where x < 150000)
insert into t select x, printf('name %d', x * 7919 % 10007), x % 100 from c;
create index i on t(name);
select count(*) from (select name, group_concat(upper(name) || n) from t group by name);
"""
CXX = "#include <map>\n#include <string>\nint f(std::map<std::string, int> m) { return m[\"a\"]; }"

Finding = tuple[str, dict[str, int]]  # the kind, and the line for each role
Usage = tuple[float, int]  # CPU seconds, and the peak of resident KiB
Prefixes = dict[str, list[str]]  # the words before a command, for each way to run it


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.faultline, self.folder, self.store = build / "bin/faultline", folder, folder / "store"
        os.environ.update(FAULTLINE_DIR=str(self.store), XDG_CACHE_HOME=str(folder / "cache"))
        self.calls = folder / "calls"
        self.floors = {name: folder / f"{name}.so" for name in FLOORS}
        build_calls = ["gcc", "-O2", "-D_GNU_SOURCE", f"-I{SOURCE}", f"{SOURCE}/bench/heap_guard.c"]
        subprocess.run([*build_calls, "-o", self.calls], check=True)
        for name, path in self.floors.items():
            subprocess.run([*build_calls, *FLOORS[name], "-shared", "-fPIC", "-o", path],
                           check=True)

    def under(self, rate: int, *command: object) -> list[str]:
        """Rate 0 is the handler alone."""
        return [str(word) for word in (self.faultline, "run", f"--heap-guard={rate}", *command)]

    def take_reports(self) -> list[str]:
        reports = []
        for dump in self.store.rglob("*.dmp"):
            reports.append(subprocess.check_output([self.faultline, "show", "--json", dump],
                                                   text=True))
            dump.unlink()
        return reports


# ---- Bugs ----

def ask_asan(program: Path, name: str) -> Finding:
    text = subprocess.run([program, name], capture_output=True, text=True,
                          env={"ASAN_OPTIONS": "fast_unwind_on_malloc=0"}).stderr
    kind = next((ours for theirs, ours in ASAN_KINDS.items() if theirs in text), "nothing")
    lines = {}
    for part in text.split("\n\n"):
        if line := re.search(rf"#\d+ .*{BUGS.name}:(\d+)", part):
            role = re.search(r"(freed|allocated) by thread|Thread T\d+ created", part)
            if not role or role[1]:
                lines[role[1] if role else "fault"] = int(line[1])
    return kind, lines


def ask_guard(bench: Bench, program: Path, name: str, side: str) -> Finding:
    subprocess.run(bench.under(1, program, name), capture_output=True,
                   env={**os.environ, "FAULTLINE_HEAP_GUARD_SIDE": side})
    for report in map(json.loads, bench.take_reports()):
        stacks = {stack["role"]: stack for stack in report["related_stacks"]}
        stacks["fault"] = next(thread for thread in report["threads"] if thread["crashed"])
        return report["diagnosis"]["kind"], {
            role: next(frame["line"] for frame in stack["frames"]
                       if (frame.get("file") or "").endswith(BUGS.name))
            for role, stack in stacks.items()}
    return "nothing", {}


def compare_bugs(bench: Bench) -> None:
    plain, checked = bench.folder / "plain", bench.folder / "checked"
    names = re.findall(r"^BUG\((\w+)", BUGS.read_text(), re.M)
    for level in ("-O0", "-O2"):
        compiler = ["g++", "-g", "-w", level, "-fno-optimize-sibling-calls", "-pthread", str(BUGS)]
        subprocess.run([*compiler, "-o", plain], check=True)
        subprocess.run([*compiler, "-o", checked, "-fsanitize=address"], check=True)
        same = {"mixed": 0, "start": 0}
        for name in names:
            theirs, side = ask_asan(checked, name), "mixed"
            if (ours := ask_guard(bench, plain, name, side))[0] == "nothing":
                ours = ask_guard(bench, plain, name, side := "start")
            if ours == theirs and ours[0] != "nothing":
                same[side] += 1
            else:
                print(f"  {name}: ASan has {theirs}, and the guard {ours}")
        print(f"{level}: of {len(names)} bugs, {same['mixed']} have ASan's kind and lines, and "
              f"{same['start']} more do with FAULTLINE_HEAP_GUARD_SIDE=start")


# ---- Single calls ----

def medians(rows: list[list[float]]) -> list[float]:
    return [statistics.median(row[i] for row in rows) for i in range(len(rows[0]))]


def time_calls(bench: Bench) -> None:
    def pair(rate: int, pairs: int, preload: str = "", **variables: str) -> float:
        return float(subprocess.check_output(
            bench.under(rate, bench.calls, pairs),
            env={**os.environ, "LD_PRELOAD": preload, **variables}))

    scudo = subprocess.check_output(
        ["clang", f"-print-file-name=libclang_rt.scudo_standalone-{os.uname().machine}.so"],
        text=True).strip()
    rounds = [[pair(1, 3000), pair(0, 500, scudo, SCUDO_OPTIONS="GWP_ASAN_SampleRate=1")]
              for _ in range(5)]
    ours, theirs = medians(rounds)
    print(f"guarded: {ours / 1000:.2f} µs, GWP-ASan {theirs / 1000:.2f} µs, {theirs / ours:.2f}x")
    for name, library in ALLOCATORS.items():
        cases = {"alone": (0, library),
                 **{floor: (0, f"{path} {library}") for floor, path in bench.floors.items()},
                 "not guarded": (NEVER, library), "default rate": (DEFAULT_RATE, library)}
        alone, *others = medians([[pair(rate, 100000, preload) for rate, preload in cases.values()]
                                  for _ in range(15)])
        print(f"{name:9} {alone:5.2f} ns alone",
              *(f"{case} {each - alone:+.2f}" for case, each in zip(list(cases)[1:], others)),
              sep=", ")


# ---- Real programs ----

def list_variants(bench: Bench) -> Prefixes:
    """The handler alone runs twice, which shows the error of the method."""
    return {"handler": ["env", *bench.under(0)], "again": ["env", *bench.under(0)],
            **{name: ["env", f"LD_PRELOAD={path}", *bench.under(0)]
               for name, path in bench.floors.items()},
            "guard": ["env", *bench.under(DEFAULT_RATE)]}


def start(bench: Bench, cpu: int, *command: object) -> subprocess.Popen[bytes]:
    return subprocess.Popen(list(map(str, command)), cwd=bench.folder, stdout=subprocess.DEVNULL,
                            preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))


def finish(process: subprocess.Popen[bytes]) -> Usage:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status != 0:
        sys.exit(f"{process.args!r} has failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def run_command(*command: str) -> Callable[[Bench, Prefixes], dict[str, Usage]]:
    def run(bench: Bench, prefixes: Prefixes) -> dict[str, Usage]:
        started = {name: start(bench, CPUS[0], *prefix, *command)
                   for name, prefix in prefixes.items()}
        return {name: finish(process) for name, process in started.items()}
    return run


def run_redis(bench: Bench, prefixes: Prefixes) -> dict[str, Usage]:
    sockets = {name: bench.folder / f"{index}.socket" for index, name in enumerate(prefixes)}
    servers = {name: start(bench, CPUS[0], *prefix, "redis-server", "--port", 0, "--unixsocket",
                           sockets[name], "--save", "") for name, prefix in prefixes.items()}
    try:
        for name, server in servers.items():
            while not sockets[name].exists() and server.poll() is None:
                time.sleep(0.01)
        for client in [start(bench, CPUS[-1], "redis-benchmark", "-s", socket, "-n", 50000 * LENGTH,
                             "-P", 50, "-c", 4, "-r", 20000, "-t", "set,get,lpush,lpop,hset,zadd")
                       for socket in sockets.values()]:
            finish(client)
    finally:
        for server in servers.values():
            server.terminate()
    return {name: finish(server) for name, server in servers.items()}


PROGRAMS = {
    "python": run_command("/usr/bin/python3", "-c", PYTHON),
    "sqlite": run_command("sqlite3", ":memory:", "drop table t;".join(LENGTH * [SQL])),
    "compiler": run_command("clang++", "-O2", "-c", "input.cc", "-o", "/dev/null"),
    "redis": run_redis,
}


def summarize(ratios: list[float]) -> str:
    """The median, and its 95% confidence interval by the sign test."""
    ordered = sorted(ratios)
    outside = max(0, round(len(ratios) / 2 - 0.98 * len(ratios) ** 0.5) - 1)
    return (f"{statistics.median(ratios) - 1:+.2%} "
            f"({ordered[outside] - 1:+.2%} to {ordered[-1 - outside] - 1:+.2%})")


def time_program(bench: Bench, name: str) -> None:
    """The speed of a shared machine drifts by more than 1% within a second. So the variants run
    at the same time on one CPU, where they take turns every few milliseconds."""
    (bench.folder / "input.cc").write_text(CXX)
    run, variants = PROGRAMS[name], list_variants(bench)
    rounds = [run(bench, dict(random.sample(list(variants.items()), len(variants))))
              for _ in range(ROUNDS)]
    run(bench, {"often": bench.under(20)})
    added = statistics.median(usage["guard"][1] - usage["handler"][1] for usage in rounds)
    print(f"{name}: {statistics.median(usage['handler'][0] for usage in rounds):.2f} s, "
          f"{added:+.0f} KiB, {len(bench.take_reports())} reports")
    for variant in list(variants)[1:]:
        print(f"  {variant:9}",
              summarize([usage[variant][0] / usage["handler"][0] for usage in rounds]))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(folder))
        parts = {"bugs": compare_bugs, "calls": time_calls}
        for name in sys.argv[2:] or [*parts, *PROGRAMS]:
            parts[name](bench) if name in parts else time_program(bench, name)


if __name__ == "__main__":
    main()
