"""Each allocation and each write fails in turn, on the way into the store and within it."""

import collections
import itertools
import json
import re
import shutil
import signal

import pytest

from collector_harness import FORM, foreign_dump, form
from faults import both_kinds, check_ending
from harness import (FAULTLINE, LINK_FAULTLINE, PRELOAD, SOURCE, Sandbox, build_program,
                     crashed_thread, functions, wait_until)
from upload_fixtures import copy_report

IA64 = SOURCE / "tests" / "data" / "ia64"
ERRORS = {"mmap": "ENOMEM", "mremap": "ENOMEM", "mkdir": "ENOSPC", "openat": "ENOSPC",
          "lseek": "EIO", "pread64": "EIO", "write": "ENOSPC", "pwrite64": "ENOSPC",
          "ftruncate": "EIO", "rename": "ENOSPC", "flock": "ENOLCK"}


def calls_after_the_fault(trace):
    """Up to the start of the reporter: each as its name, and its number among the process's calls
    of that name."""
    counts, has_faulted = collections.Counter(), False
    for name in re.findall(r"(?m)^(--- SIGSEGV|\w+(?=\())", trace.partition("\nclone(")[0]):
        has_faulted |= name == "--- SIGSEGV"
        counts[name] += 1
        if has_faulted and name in ERRORS:
            yield name, counts[name]


@pytest.mark.parametrize("run_file", [0, 1])
def test_no_one_failure_costs_a_crash_its_report(sandbox, run_file):
    program = build_program(sandbox.directory / "program", "handover.c", *LINK_FAULTLINE)

    def crash(label, *options):
        """In a place of its own, since the last crash's reporter may still be writing."""
        place = Sandbox(sandbox.directory / label)
        place.directory.mkdir()
        result = place.run(*place.own_var_tmp(), "strace", "-o", "trace", *options, program,
                           "with_context", env={"FAULTLINE_RUN_FILE": run_file})
        assert result.returncode == -signal.SIGSEGV
        return place.directory, (place.directory / "trace").read_text()

    calls = list(calls_after_the_fault(crash("plain")[1]))
    assert {"write", "pwrite64", "rename"} <= {name for name, _ in calls}
    for name, number in calls:
        place, trace = crash(f"{name}{number}", "-e",
                             f"inject={name}:error={ERRORS[name]}:when={number}")
        assert "INJECTED" in trace
        [dump] = place.rglob("*.dmp")
        report = sandbox.show(dump)
        assert report["signal"]["name"] == "SIGSEGV" and report["damage"] == [], (name, number)
        assert "main" in functions(crashed_thread(report)), (name, number)


def test_a_crash_makes_only_the_calls_that_sandboxes_are_told_of(sandbox, victim):
    sandbox.run("strace", "-o", "trace", "-E", f"LD_PRELOAD={PRELOAD}", victim, "threads", 3)
    trace = (sandbox.directory / "trace").read_text().partition("--- SIGSEGV")[2]
    calls = set(re.findall(r"(?m)^\w+(?=\()", trace))
    page = (SOURCE / "docs/containers.md").read_text().partition("| The handler calls |")[2]
    listed = set(re.findall(r"`(\w+)`", page.partition("\n\n")[0]))
    assert {"rename", "clone"} <= calls
    assert {call for call in calls - listed
            if not re.search("stat|timer|sigaction|sigprocmask", call)} == set()


@both_kinds
def test_importing(sandbox, shim, failing):
    command = [FAULTLINE, "import", "--symbols", IA64 / "chain", IA64 / "chain.core"]
    for result in failing(sandbox, shim, command):
        check_ending(result)
        assert sandbox.dumps() or result.returncode != 0
        assert not list(sandbox.directory.rglob("*.part"))
        for dump in sandbox.dumps():
            report = sandbox.show(dump, "--symbols", IA64 / "chain")
            assert report["damage"] == [] and crashed_thread(report)["frames"], result
        for folder in sandbox.store, sandbox.directory / ".cache":
            shutil.rmtree(folder, ignore_errors=True)


@both_kinds
def test_keeping_the_resolved_frames(sandbox, shim, dump, failing):
    """What a failure leaves beside the dump, or in the cache, must not spoil the next look."""
    expected = sandbox.show()["threads"]

    def forget():
        dump.with_suffix(".resolved").unlink()
        shutil.rmtree(sandbox.directory / ".cache", ignore_errors=True)

    forget()
    for result in failing(sandbox, shim, [FAULTLINE, "show", "latest"]):
        check_ending(result)
        assert not list(sandbox.directory.rglob("*.part"))
        assert sandbox.show()["threads"] == expected, result
        forget()


@both_kinds
def test_listing(sandbox, shim, original, failing):
    copy_report(original, sandbox, 3)
    for result in failing(sandbox, shim, [FAULTLINE, "list", "--json"]):
        check_ending(result)
        assert result.returncode == 1 or len(json.loads(result.stdout)) == 3
    assert len(sandbox.dumps()) == 3


def is_received(collector):
    """Either a report is stored whole, or its client is asked to try again and nothing stays."""
    dump = foreign_dump()
    try:
        status = collector.post(form(dump, {"comment": "text"}, {"log": b"text"}), FORM).status
    except ConnectionError:
        status = 503
    wait_until(lambda: not collector.leftovers())
    collector.process.kill()
    collector.process.wait()
    assert status == 200 or status >= 500
    assert [path.read_bytes() for path in collector.dumps()] == [dump] * (status == 200)
    assert len(list(collector.store.rglob("*.form"))) == (status == 200)
    return status == 200


def test_receiving_with_a_failed_allocation(sandbox, serve, shim):
    refusals = 0
    for number in itertools.count(1):
        variables = {"LD_PRELOAD": shim, "FAIL_ALLOCATION": number, "FAIL_CALLERS": ""}
        try:
            collector = serve(env=variables, cwd=sandbox.directory)
        except AssertionError as at_start:
            assert "out of memory" in str(at_start) and refusals == 0
            continue
        if is_received(collector):
            break
        refusals += 1
    assert refusals >= 2


# strace counts each thread's calls apart, and the main thread's first write is its address.
@pytest.mark.parametrize("call, first", [("write", 2), ("rename", 1)])
def test_receiving_with_a_failed_write(serve, call, first):
    serve().stop()  # the first start also saves the token
    for number in itertools.count(first):
        if is_received(serve(wrapper=["strace", "-D", "-f", "-e", f"trace={call}",
                                      "-e", f"inject={call}:error=ENOSPC:when={number}"])):
            break
    assert number >= first + 2
