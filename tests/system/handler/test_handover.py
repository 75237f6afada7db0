"""Where the trace may go, which helpers may run, and what the program notices of them."""

import os
import pty
import shutil
import signal
import socket
import subprocess

import pytest

from harness import BUILD, FAULTLINE, LINK_FAULTLINE, build_program, crashed_thread, functions

HELPERS = BUILD / "libexec/faultline"
STRANGER = 54321
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a stranger's file")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("handover") / "handover", "handover.c",
                         "-fno-optimize-sibling-calls", *LINK_FAULTLINE)


def test_no_handler_of_the_program_runs_in_a_helper(sandbox, program):
    assert sandbox.run(program, "signalled_group").stdout == "0\n"


@pytest.mark.parametrize("adopts_orphans", [0, 1])
def test_a_program_that_recovers_is_left_no_child(sandbox, program, adopts_orphans):
    result = sandbox.run(program, "recovers", adopts_orphans)
    assert result.stdout == "no child\n" and "handover.c:" in result.stderr


@pytest.mark.parametrize("flags, is_log", [
    (os.O_RDWR, False), (os.O_WRONLY | os.O_CLOEXEC, False),
    (os.O_WRONLY, True), (os.O_RDWR | os.O_APPEND, True)])
def test_a_file_that_took_descriptor_2(sandbox, program, flags, is_log):
    file = sandbox.directory / "file"
    file.touch()
    sandbox.run(program, "replaces_stderr", file, flags)
    assert len(sandbox.dumps()) == 1
    assert "handover.c:" in file.read_text() if is_log else file.read_text() == ""


def socket_pair():
    return [end.detach() for end in socket.socketpair()]


@pytest.mark.parametrize("make_pair, prints", [(os.pipe, True), (pty.openpty, True),
                                               (socket_pair, False)])
def test_a_stream_that_took_descriptor_2(sandbox, program, make_pair, prints):
    ours, theirs = make_pair()
    sandbox.run(program, "redirects_stderr", theirs, pass_fds=[theirs])
    os.close(theirs)
    assert (b"SIGSEGV" in os.read(ours, 4096)) == prints
    os.close(ours)


def test_the_stderr_of_start_up_may_be_any_file(sandbox, victim):
    with open(sandbox.directory / "log", "w+") as log:
        subprocess.run([FAULTLINE, "run", victim, "null"], env=sandbox.environment, stderr=log)
    assert "do_null" in (sandbox.directory / "log").read_text()


def test_node_aborts(sandbox):
    """Node makes its stderr close on exec."""
    result = sandbox.run(FAULTLINE, "run", "node", "-e", "process.abort()")
    assert result.returncode == -signal.SIGABRT and "Saved as" in result.stderr


@pytest.fixture
def shipped(sandbox):
    """A folder of its own with both helpers."""
    folder = sandbox.directory / "shipped"
    folder.mkdir()
    for name in "faultline-reporter", "faultline-upload":
        shutil.copy(HELPERS / name, folder)
    return folder


def crash_after(sandbox, program, shipped, command, **options):
    result = sandbox.run(program, "loses_reporter", shipped / "faultline-reporter", command,
                         **options)
    assert result.returncode == -signal.SIGSEGV
    assert functions(crashed_thread(sandbox.only_report()))[0] == "fault"
    return result.stderr


@pytest.mark.parametrize("command, message", [
    ("rm {}", "cannot run {}: it was not found"),
    ("chmod -x {}", "cannot run {}: Permission denied"),
    ("echo text >{}", "cannot run {}: Exec format error"),
    ("sed -i s/libc.so.6/libq.so.6/ {}", "libq.so.6: cannot open shared object file"),
    ("chmod o+w {}", "anyone can write to {}"),
    pytest.param(f"chown {STRANGER} {{}}", f"{{}} belongs to user {STRANGER}", marks=as_root),
    pytest.param(f"chown {STRANGER} shipped", f"shipped belongs to user {STRANGER}", marks=as_root),
    pytest.param(f"mkdir theirs; chown {STRANGER} theirs; mv {{}} theirs/x; ln -s ../theirs/x {{}}",
                 f"theirs belongs to user {STRANGER}", marks=as_root),
])
def test_a_reporter_that_cannot_start_says_why(sandbox, program, shipped, command, message):
    reporter = shipped / "faultline-reporter"
    printed = crash_after(sandbox, program, shipped, command.replace("{}", str(reporter)))
    assert message.format(reporter) in printed
    assert "loses_reporter+0x" in printed and "handover.c:" not in printed


@pytest.mark.parametrize("command, message", [
    ("echo text >shipped/faultline-upload", "faultline-upload: Exec format error"),
    ("sed -i s/libc.so.6/libq.so.6/ shipped/faultline-upload", "libq.so.6: cannot open"),
])
def test_a_broken_uploader_says_why(sandbox, program, shipped, server, command, message):
    assert message in crash_after(sandbox, program, shipped, command,
                                  env={"FAULTLINE_URL": server.url})


@as_root
def test_the_programs_owner_may_own_the_helper(sandbox, program, shipped):
    copy = shutil.copy(program, sandbox.directory)
    command = f"chown -R {STRANGER} shipped {copy}"
    assert "handover.c:" in crash_after(sandbox, copy, shipped, command)


@pytest.mark.parametrize("threads, attached, omission", [
    (100, 0, "bytes of stack memory"), (1, 4 << 20, "each attachment was cut"),
    (600, 4 << 20, "threads were left out")])
def test_an_oversized_report_pushes_out_no_other_crash(sandbox, program, threads, attached,
                                                       omission):
    def crash(*arguments):
        sandbox.run(program, "large", quota, *arguments, env={"FAULTLINE_PRINT": 0})

    quota = 1000000 if threads < 600 else 400000
    others = [signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL]
    for number in others:
        crash(1, 0, number.value)
    crash(threads, attached, signal.SIGSEGV.value)
    report = sandbox.show()
    crash(1, 0, signal.SIGTRAP.value)
    assert len(sandbox.dumps()) == 6 and sum(d.stat().st_size for d in sandbox.dumps()) <= quota
    assert omission in " ".join(report["omissions"]) and report["damage"] == []
    assert "large" in functions(crashed_thread(report))


def test_a_large_report_that_fits_is_whole(sandbox, program):
    sandbox.run(program, "large", 5000000, 10, 4 << 20, signal.SIGSEGV.value)
    assert sandbox.only_report()["omissions"] == []
