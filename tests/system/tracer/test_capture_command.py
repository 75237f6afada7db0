"""`faultline capture`: a report of a process that goes on."""

import json
import os
import signal

import pytest

from harness import FAULTLINE, crashed_thread, functions, own_functions, wait_until
from processes import AS_PID_1, only_child, status_field, wait_until_blocked


def capture(sandbox, pid):
    wait_until_blocked(pid)
    return json.loads(sandbox.faultline("capture", "--json", pid).stdout)


@pytest.mark.parametrize("timeout", [-1, 60000])
def test_every_thread_is_shown_and_stored_and_the_process_goes_on(sandbox, start, watched, timeout):
    process = start(watched, "polls", 50, timeout, "hush-argument", env={"TOKEN": "hush-token"})
    report = capture(sandbox, process.pid)
    assert (report["kind"], report["pid"], report["signal"]) == ("requested", process.pid, None)
    assert [own_functions(thread, watched) for thread in report["threads"]] == [
        ["polls", "main"], *[["idle", "wait_when_started"]] * 50]
    assert {thread["name"] for thread in report["threads"]} == {"watched"}
    assert sandbox.only_report()["threads"] == report["threads"]
    assert b"hush" not in sandbox.dumps()[0].read_bytes()
    assert "wait_when_started" in sandbox.faultline("capture", process.pid).stdout
    assert process.communicate("\n")[0] == "1\n"  # and not EINTR


def test_a_linked_program_gives_its_context(sandbox, start, linked):
    report = capture(sandbox, start(linked, "polls", 0, -1).pid)
    assert (report["product"], report["annotations"]) == ("Linked", {"customer": "acme"})


def test_a_deadlock_in_a_container_whose_files_we_cannot_see(sandbox, start, watched):
    (sandbox.directory / "app").mkdir()
    script = (f"mount -t tmpfs none app && cp {watched} $(gcc -print-file-name=libc.so.6) app && "
              "LD_LIBRARY_PATH=app exec app/watched deadlocks")
    pid = only_child(start(*AS_PID_1, "--mount-proc", "sh", "-c", script).pid)
    report = capture(sandbox, pid)
    assert "There is a deadlock: thread 1 " in report["diagnosis"]["evidence"][-1]
    thread = crashed_thread(report)
    assert {"lock_both", "main", "__libc_start_call_main"} <= set(functions(thread))
    assert {frame["trust"] for frame in thread["frames"]} == {"context", "cfi"}
    assert sandbox.only_report()["threads"] == report["threads"]


def test_a_thread_that_is_stuck_in_the_kernel(sandbox, start, watched):
    process = start(watched, "is_stuck")
    report = capture(sandbox, process.pid)
    assert "is stuck in the kernel" in report["omissions"][0]
    assert [own_functions(thread, watched) for thread in report["threads"]] == [
        ["is_stuck", "main"], ["idle", "wait_when_started"]]
    process.communicate("\n")
    assert process.returncode == 0


def test_a_process_whose_main_thread_has_exited(sandbox, start, watched):
    [thread] = capture(sandbox, start(watched, "loses_its_main_thread").pid)["threads"]
    assert own_functions(thread, watched) == ["read_input", "serve"]


def test_a_stopped_process_stays_stopped(sandbox, start, watched):
    process = start(watched, "polls", 1, -1)
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    assert "polls" in sandbox.faultline("capture", process.pid).stdout
    wait_until(lambda: status_field(process.pid, "State") == "T")


def test_what_cannot_be_captured_is_named(sandbox, start, watched):
    assert "not a process id" in sandbox.faultline("capture", "12x", status=2).stderr
    assert "no running process" in sandbox.faultline("capture", 2**30, status=1).stderr
    traced = start(FAULTLINE, "run", "--ptrace", watched, "polls", 0, -1)
    assert "one tracer" in sandbox.faultline("capture", traced.pid, status=1).stderr
    assert sandbox.dumps() == []
    traced.communicate("\n")
