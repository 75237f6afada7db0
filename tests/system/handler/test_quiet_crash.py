"""With FAULTLINE_PRINT=0 the reporter outlives the process, and must keep nothing of it."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import time

import pytest

from harness import BUILD, FAULTLINE, PRELOAD, UNSHARE, crashed_thread, own_functions, wait_until

REPORTER = BUILD / "libexec/faultline/faultline-reporter"
RUNS = 20


def crash_quietly(sandbox, *command):
    """Returns the process's id, which is also its group's, the moment that it can be reaped."""
    environment = sandbox.environment_with({"LD_PRELOAD": PRELOAD, "FAULTLINE_PRINT": 0})
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        assert process.wait() == -signal.SIGSEGV
    return process.pid


def kept_names(sandbox):
    return list(sandbox.store.rglob("*.resolved"))


@pytest.mark.parametrize("sharing", ["shared", "private"])
def test_a_successor_gets_the_lock_at_once(sandbox, hazards, sharing):
    path = sandbox.directory / "lock"
    path.write_text("data")

    for _ in range(RUNS):
        with open(path) as lock:
            crash_quietly(sandbox, hazards, "holds_a_mapped_lock", path, sharing)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize("threads", ["1", "100"])
def test_the_program_can_be_overwritten_at_once(sandbox, victim, threads):
    program = shutil.copy(victim, sandbox.directory)

    for _ in range(RUNS):
        crash_quietly(sandbox, program, "threads", threads)
        os.close(os.open(program, os.O_WRONLY))


def test_the_reporter_outlives_a_kill_of_the_group(sandbox, victim):
    for _ in range(RUNS):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(crash_quietly(sandbox, victim, "null"), signal.SIGKILL)
    wait_until(lambda: len(kept_names(sandbox)) == RUNS)


def test_the_program_can_be_removed_at_once(sandbox, victim):
    program = shutil.copy(victim, sandbox.directory)
    crash_quietly(sandbox, program, "null")
    os.unlink(program)
    wait_until(lambda: kept_names(sandbox))
    assert own_functions(crashed_thread(sandbox.show()), program)[:2] == ["fault", "do_null"]


@pytest.mark.parametrize("init", [[], ["timeout", "20"]])
def test_names_are_kept_before_a_container_ends(sandbox, victim, init):
    sandbox.run(*UNSHARE, "--pid", "--fork", "--mount-proc", *init, FAULTLINE, "run", victim,
                "null", env={"FAULTLINE_PRINT": 0})
    assert len(kept_names(sandbox)) == 1


def test_reporters_take_turns(sandbox, victim):
    crash_quietly(sandbox, victim, "null")
    wait_until(lambda: kept_names(sandbox))
    folder = os.open(sandbox.dumps()[0].parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    crash_quietly(sandbox, victim, "null")
    time.sleep(0.3)
    assert len(kept_names(sandbox)) == 1
    os.close(folder)
    wait_until(lambda: len(kept_names(sandbox)) == 2)


def test_a_low_limit_on_the_stack(sandbox, victim):
    crash_quietly(sandbox, "prlimit", "--stack=65536:", victim, "null")
    wait_until(lambda: kept_names(sandbox))


def test_the_reporter_gets_every_cpu_and_only_its_own_files(sandbox, context):
    reporter, seen = sandbox.directory / "reporter", sandbox.directory / "seen"
    reporter.write_text(f"#!/bin/sh\nsleep 0.2\n"
                        f"echo $(nproc; ls /proc/self/fd) >{seen}.part; mv {seen}.part {seen}\n")
    reporter.chmod(0o755)
    sandbox.run("sh", "-c", f"exec 9</dev/null; exec {context} with_reporter {reporter}",
                env={"FAULTLINE_PRINT": 0})
    wait_until(seen.exists)
    cpus, *descriptors = seen.read_text().split()
    assert int(cpus) == len(os.sched_getaffinity(0))
    assert descriptors == ["0", "1", "2", "3", "4", "5"]  # 4 is the folder that ls reads


def test_a_sandbox_that_kills_for_a_new_process_leaves_a_complete_report(sandbox, hazards):
    result = sandbox.crash(hazards, "killing_sandbox", env={"FAULTLINE_PRINT": 0})
    assert result.returncode == -signal.SIGSYS
    report = sandbox.only_report()
    assert own_functions(crashed_thread(report), hazards)[0] == "fault"
    assert "nofile" in report["limits"]  # which is written last


def test_a_dropped_report_leaves_no_names(sandbox, context):
    sandbox.run(context, "with_callback", "drops", env={"FAULTLINE_PRINT": 0})
    sandbox.run(context, "with_callback", "keeps", env={"FAULTLINE_PRINT": 0})
    wait_until(lambda: kept_names(sandbox))
    assert [path.stem for path in kept_names(sandbox)] == [path.stem for path in sandbox.dumps()]


def test_the_reporter_does_not_wait_for_a_slow_death(sandbox, victim):
    crash_quietly(sandbox, victim, "null")
    [names] = wait_until(lambda: kept_names(sandbox))
    [dump] = sandbox.dumps()
    names.unlink()
    sandbox.run("sh", "-c", f"exec {REPORTER} --after {os.getpid()} --path {dump} 3<{dump}")
    assert names.exists()
