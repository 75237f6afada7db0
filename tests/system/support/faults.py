"""Running a command once for each of its allocations or writes, which then fails.

Allocations inside libcurl, jansson and the C library run to thousands; FAULTLINE_THOROUGH=1
includes them. minizip's are left out: it uses one for each entry before it checks it."""

import itertools
import os

import pytest

THOROUGH = os.environ.get("FAULTLINE_THOROUGH") == "1"
CALLERS = "libz.so.1" + (" libcurl.so.4 libjansson.so.4 libc.so.6" if THOROUGH else "")


def failing_allocations(sandbox, shim, command):
    for number in itertools.count(1):
        result = sandbox.run(*command, env={
            "LD_PRELOAD": shim, "FAIL_ALLOCATION": number, "FAIL_CALLERS": CALLERS})
        if not (sandbox.directory / "failed").exists():
            assert number > 1 and result.returncode == 0
            return
        (sandbox.directory / "failed").unlink()
        yield result


def failing_writes(sandbox, shim, command):
    failures = 0
    for call in "write", "rename", "link", "fsync", "memfd_create":
        for number in itertools.count(1):
            result = sandbox.run("strace", "-o", "trace", "-e", f"trace={call}",
                                 "-e", f"inject={call}:error=ENOSPC:when={number}", *command)
            failed = "INJECTED" in (sandbox.directory / "trace").read_text()
            failures += failed
            yield result
            if not failed:
                break
    assert failures > 0


def check_ending(result):
    """libcurl blames the URL for one of its failed allocations, hence status 2."""
    assert result.returncode in (0, 1, 2), result
    assert len(result.stderr.splitlines()) == (result.returncode != 0), result


both_kinds = pytest.mark.parametrize("failing", [failing_allocations, failing_writes])
