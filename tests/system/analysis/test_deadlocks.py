"""Who holds the mutex that a thread waits for, in real hangs."""

import contextlib
import signal
import subprocess
from pathlib import Path

import pytest

from harness import LINK_FAULTLINE, build_program, wait_until


@pytest.fixture(scope="module")
def deadlocks(tmp_path_factory):
    path = tmp_path_factory.mktemp("deadlocks") / "deadlocks"
    return build_program(path, "deadlocks.c", *LINK_FAULTLINE)


@contextlib.contextmanager
def stuck(sandbox, command, waiter_count):
    """Gives the process, and the mutex of each waiting thread, once all of them are asleep."""
    with subprocess.Popen(command, env=sandbox.environment, stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            lines = [process.stdout.readline().split() for _ in range(waiter_count)]
            for tid, mutex in lines:
                call = Path(f"/proc/{process.pid}/task/{tid}/syscall")
                start = "202 " if mutex == "stdio" else f"202 {mutex} "
                wait_until(lambda: call.read_text().startswith(start))
            yield process, {int(tid): mutex for tid, mutex in lines}
        finally:
            process.kill()


def hang_report(sandbox, command, waiter_count):
    with stuck(sandbox, command, waiter_count) as (process, mutexes):
        for dump in sandbox.dumps():  # a loaded machine can starve the heartbeat
            dump.unlink()
        process.stdin.close()
        wait_until(lambda: [d for d in sandbox.dumps() if d.with_suffix(".resolved").exists()])
    return sandbox.show(), mutexes


def waits(report):
    return {thread["tid"]: thread["waits_for"] for thread in report["threads"]
            if "waits_for" in thread}


def tid_of(report, name):
    [tid] = [thread["tid"] for thread in report["threads"] if thread["name"] == name]
    return tid


def assert_ring(report, mutexes, tids):
    assert waits(report) == {tid: {"mutex": mutexes[tid], "holder_tid": tids[(i + 1) % 3]}
                             for i, tid in enumerate(tids)}


@pytest.mark.parametrize("kind", ["plain", "recursive", "robust", "timed"])
def test_a_cycle(sandbox, deadlocks, kind):
    report, mutexes = hang_report(sandbox, [deadlocks, "ring", kind], 3)
    a, b, c = tids = [tid_of(report, f"ring{i}") for i in range(3)]
    assert_ring(report, mutexes, tids)
    assert report["diagnosis"]["kind"] == "hang"
    assert report["diagnosis"]["message"].startswith(
        f'deadlock: thread {a} "ring0" waits for thread {b} "ring1", which waits for '
        f'thread {c} "ring2", which waits for thread {a};')
    text = sandbox.faultline("show").stdout
    assert f"Waiting for the mutex at {mutexes[b]}, which thread {c} holds." in text


@pytest.mark.parametrize("kind", ["plain", "inherit"])
def test_a_holder_that_is_busy_elsewhere(sandbox, deadlocks, kind):
    report, mutexes = hang_report(sandbox, [deadlocks, "held", kind], 2)
    main, holder = report["pid"], tid_of(report, "holder")
    assert waits(report) == {main: {"mutex": mutexes[main], "holder_tid": holder}}
    assert report["diagnosis"]["message"].startswith("the watchdog missed a heartbeat")
    [evidence] = report["diagnosis"]["evidence"]
    assert evidence.endswith(f'held by thread {holder} "holder".')


def test_a_holder_that_has_exited(sandbox, deadlocks):
    report, _ = hang_report(sandbox, [deadlocks, "held", "exited"], 2)
    assert "which has exited" in report["diagnosis"]["evidence"][0]


def test_a_thread_that_locks_twice(sandbox, deadlocks):
    report, _ = hang_report(sandbox, [deadlocks, "twice"], 1)
    assert "waits for a mutex that it holds itself" in report["diagnosis"]["message"]


def test_a_deadlock_that_a_supervisor_ends(sandbox, deadlocks):
    with stuck(sandbox, [deadlocks, "ring"], 3) as (process, mutexes):
        process.send_signal(signal.SIGABRT)
        process.wait()
    report = sandbox.show()
    assert_ring(report, mutexes, [tid_of(report, f"ring{i}") for i in range(3)])
    assert report["diagnosis"]["kind"] == "external-signal"
    assert report["diagnosis"]["evidence"][-1].startswith("There is a deadlock: ")


def test_a_deadlock_in_an_imported_core(sandbox, deadlocks):
    with stuck(sandbox, [deadlocks, "ring"], 3) as (process, mutexes):
        sandbox.run("gdb", "-batch", "-nx", "-readnever", "-p", process.pid, "-ex=gcore core")
    sandbox.faultline("import", "--dir=imported", "core")
    report = sandbox.show("latest", "--dir=imported")
    assert_ring(report, mutexes, sorted(mutexes, key=mutexes.get))
