"""Real servers and runtimes under `faultline run` keep their own reports and exit status."""

import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import (FAULTLINE, PROGRAMS, build_program, crashed_thread, functions,
                     wait_until)

RUN = [FAULTLINE, "run", "--"]


def crash_redis(sandbox, prefix, command):
    path = sandbox.directory / "redis.socket"
    path.unlink(missing_ok=True)
    log = sandbox.directory / "redis.log"
    with log.open("w") as output, socket.socket(socket.AF_UNIX) as client:
        server = subprocess.Popen(
            [*prefix, "redis-server", "--port", "0", "--unixsocket", path.name, "--save", "",
             "--enable-debug-command", "yes", "--jemalloc-bg-thread", "no"],
            stdout=output, stderr=output, env=sandbox.environment, cwd=sandbox.directory)
        try:
            wait_until(lambda: client.connect_ex(str(path)) == 0)
            # Redis's test of its memory makes any thread of its own that is still running fault.
            client.sendall(b"PING\r\n")
            assert client.recv(16) == b"+PONG\r\n"
            wait_until(lambda: all("(sleeping)" in status.read_text() for status in
                                   Path(f"/proc/{server.pid}/task").glob("*/status")))
            client.sendall(f"DEBUG {command}\r\n".encode())
            return server.wait(60), log.read_text(errors="replace")
        finally:
            server.kill()


def outline(log):
    """The sections of Redis's report, which depend on its version, and its verdict on memory."""
    return re.findall(r"^------ .* ------$|Fast memory test PASSED", log, re.M)


@pytest.mark.parametrize("command, name", [("SEGFAULT", "SIGSEGV"), ("ASSERT", "SIGABRT")])
def test_redis(sandbox, command, name):
    bare_status, bare_log = crash_redis(sandbox, [], command)
    status, log = crash_redis(sandbox, RUN, command)
    assert status == bare_status == -signal.Signals[name]
    assert outline(log) == outline(bare_log) and "REDIS BUG REPORT END" in log
    assert command == "ASSERT" or "Fast memory test PASSED" in log
    report = sandbox.only_report()
    assert report["signal"]["name"] == name
    names = functions(crashed_thread(report))
    assert "debugCommand" in names and "sigsegvHandler" not in names


@pytest.fixture(scope="module")
def cgo_fault(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    subprocess.run(["env", f"GOCACHE={folder}/cache", f"GOPATH={folder}", "go", "build", "-o",
                    folder / "cgo_fault", PROGRAMS / "handler" / "cgo_fault.go"], check=True)
    return folder / "cgo_fault"


@pytest.mark.parametrize("prefix", [[], RUN], ids=["bare", "run"])
def test_go_prints_its_goroutines_and_exits(sandbox, cgo_fault, prefix):
    result = sandbox.run(*prefix, cgo_fault)
    assert result.returncode == 2 and result.stderr.startswith("recovered true\n")
    assert "goroutine 1 " in result.stderr and "main.main()" in result.stderr
    assert sandbox.dumps() == []


def test_go_is_reported_when_it_is_told_to_crash(sandbox, cgo_fault):
    bare, result = (sandbox.run(*prefix, cgo_fault, env={"GOTRACEBACK": "crash"})
                    for prefix in ([], RUN))
    assert result.returncode == bare.returncode == -signal.SIGABRT
    assert "main.main()" in result.stderr
    report = sandbox.only_report()
    # Go 1.19 leaves its signal handler before it gives up. Go 1.24 aborts inside it.
    if "fatal error: unexpected signal during runtime execution" in bare.stderr:
        assert report["signal"]["name"] == "SIGABRT"
    else:
        assert report["signal"]["name"] == "SIGSEGV"
        assert functions(crashed_thread(report))[0] == "fault"


def test_the_jvm_writes_its_own_report_and_runs_its_hook(sandbox):
    source = sandbox.directory / "bridge.c"
    source.write_text("static int *volatile nowhere;\nvoid Java_Faults_start(void) {}\n"
                      "void Java_Faults_crash(void) { *nowhere = 1; }\n")
    bridge = build_program(sandbox.directory / "bridge.so", source, "-shared", "-fPIC")
    result = sandbox.run(*RUN, "java", "-XX:OnError=touch hooked", "-XX:TieredStopAtLevel=1",
                         PROGRAMS / "handler" / "Faults.java", bridge)
    assert result.stdout.startswith("survived 40000 null pointers and 2 overflows\n")
    assert result.returncode == -signal.SIGABRT and (sandbox.directory / "hooked").exists()
    [own_report] = sandbox.directory.glob("hs_err_pid*.log")
    assert "Java_Faults_crash" in own_report.read_text(errors="replace")
    report = sandbox.only_report()
    assert report["diagnosis"]["kind"] == "null-dereference"
    assert functions(crashed_thread(report))[0] == "Java_Faults_crash"


def test_python_saves_and_restores_a_handler(sandbox):
    code = ("import os, signal; before = signal.signal(signal.SIGABRT, print); "
            "signal.signal(signal.SIGABRT, before); print(repr(before), flush=True); os.abort()")
    result = sandbox.run(*RUN, "/usr/bin/python3", "-c", code)
    assert (result.returncode, result.stdout) == (-signal.SIGABRT, "<Handlers.SIG_DFL: 0>\n")
    assert sandbox.only_report()["diagnosis"]["kind"] == "abort"


def test_pythons_faulthandler_speaks_first(sandbox):
    result = sandbox.run(*RUN, "/usr/bin/python3", "-X", "faulthandler", "-c",
                         "import ctypes; ctypes.string_at(0)")
    assert result.returncode == -signal.SIGSEGV and result.stderr.startswith("Fatal Python error")
    assert "strlen" in functions(crashed_thread(sandbox.only_report()))[0]


def test_node_aborts_with_a_trace(sandbox):
    result = sandbox.run(*RUN, "node", "-e", "process.abort()")
    assert result.returncode == -signal.SIGABRT and "Saved as " in result.stderr
    assert sandbox.only_report()["diagnosis"]["kind"] == "abort"
