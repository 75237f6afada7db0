"""Making core files, the kernel's and gdb's."""

import resource
from pathlib import Path

import pytest

from harness import SOURCE

IA64 = SOURCE / "tests" / "data" / "ia64"
SECRETS = {"TOKEN": "hush-environment"}
ARGUMENT = "3hush-argument"  # victim reads its count from the digit


def kernel_core(sandbox, *command, dump_filter="0x33"):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    hard_limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if not pattern.startswith("core") or hard_limit != resource.RLIM_INFINITY:
        pytest.skip(f"this kernel writes no whole core beside the program: {pattern}")

    def allow_core():
        resource.setrlimit(resource.RLIMIT_CORE, (hard_limit, hard_limit))
        Path("/proc/self/coredump_filter").write_text(dump_filter)

    sandbox.run(*command, env=SECRETS, preexec_fn=allow_core)
    [core] = sandbox.directory.glob("core*")
    return core


def gdb_core(sandbox, *command, before=()):
    steps = ["handle SIGUSR1 nostop noprint", *before, "run", "gcore core"]
    sandbox.run("gdb", "-batch", "-nx", "-readnever", *[f"-ex={step}" for step in steps], "--args",
                *command, env=SECRETS)
    return sandbox.directory / "core"


def stacks(report):
    return [[(frame["pc"], frame.get("function"), frame["trust"]) for frame in thread["frames"]]
            for thread in report["threads"]]
