"""`faultline run --ptrace`: the deaths that it reports, and the program's life under it."""

import errno
import os
import pty
import signal
import struct
import subprocess

import pytest

from corpus import assert_true_chain, list_scenarios
from harness import (FAULTLINE, LINK_STATICALLY, PROGRAMS, build_program, crashed_thread, functions,
                     own_functions, wait_until)
from processes import AS_PID_1, allow_tracing, status_field, wait_until_blocked
from upload_fixtures import states

WATCH = [FAULTLINE, "run", "--ptrace", "--"]


def chain(report, program):
    return own_functions(crashed_thread(report), program)


# ---- Deaths ----

def test_a_kill_has_every_stack_and_the_memory_in_use(sandbox, watched):
    result = sandbox.run(*WATCH, watched, "is_killed")
    assert result.returncode == -signal.SIGKILL and "watched was killed" in result.stderr
    report = sandbox.only_report()
    assert (report["kind"], report["diagnosis"]["kind"]) == ("killed", "killed")
    assert 2**16 < report["resident_bytes"] < 2**26
    assert chain(report, watched) == ["is_killed", "main"]
    assert [own_functions(thread, watched)[-1] for thread in report["threads"][1:]] == [
        "wait_when_started"] * 3


def test_a_kill_from_outside_keeps_no_secrets(sandbox, start, watched):
    process = start(*WATCH, watched, "polls", 1, -1, "hush-argument", env={"TOKEN": "hush-token"})
    wait_until_blocked(process.pid)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    names = functions(crashed_thread(sandbox.only_report()))
    assert [name for name in names if "syscall_cancel" not in name][:2] == ["epoll_wait", "polls"]
    assert b"hush" not in sandbox.dumps()[0].read_bytes()


@pytest.mark.parametrize("scenario, function", [("overflows_into_rseq", "parse"),
                                                ("blocks_and_faults", "fault")])
def test_a_fault_that_no_handler_can_take(sandbox, linked, scenario, function):
    assert sandbox.run(linked, scenario).returncode == -signal.SIGSEGV and sandbox.dumps() == []
    assert sandbox.run(*WATCH, linked, scenario).returncode == -signal.SIGSEGV
    report = sandbox.only_report()
    assert chain(report, linked)[0] == function and report["annotations"] == {"customer": "acme"}


def test_a_kill_by_seccomp(sandbox, watched):
    assert sandbox.run(*WATCH, watched, "breaks_its_filter").returncode == -signal.SIGSYS
    report = sandbox.only_report()
    assert chain(report, watched)[0] == "breaks_its_filter" and report["signal"]["syscall"] == 110


def test_a_crash_in_the_loader(sandbox, watched):
    image = bytearray(watched.read_bytes())
    sections = subprocess.check_output(["readelf", "-SW", watched], text=True)
    first_relocation = int(sections.split(".rela.dyn")[1].split()[2], 16)
    struct.pack_into("<Q", image, first_relocation, 1 << 40)
    damaged = sandbox.directory / "damaged"
    damaged.write_bytes(image)
    damaged.chmod(0o755)
    assert sandbox.run(*WATCH, damaged).returncode == -signal.SIGSEGV
    thread = crashed_thread(sandbox.only_report())
    assert {"_dl_relocate_object", "dl_main"} <= set(functions(thread))


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-static"]), ("musl-gcc", [])])
def test_programs_that_cannot_be_preloaded(sandbox, compiler, flags):
    program = build_program(sandbox.directory / "program", "watched.c", "-O0", *flags,
                            compiler=compiler)
    assert "--ptrace" in sandbox.run(FAULTLINE, "run", program, "repairs").stderr
    assert sandbox.run(*WATCH, program, "handles", "exit").returncode == 3
    assert chain(sandbox.only_report(), program)[:3] == ["fault", "handles", "main"]


def test_go_is_reported_for_a_fault_that_it_does_not_recover_from(sandbox):
    program = sandbox.directory / "panics"
    sandbox.run("go", "build", "-o", program, PROGRAMS / "tracer" / "panics.go", check=True)
    assert sandbox.run(*WATCH, program, "exit").returncode == 2 and sandbox.dumps() == []
    for traceback, status in [("single", 2), ("crash", -signal.SIGABRT)]:
        result = sandbox.run(*WATCH, program, "fault", env={"GOTRACEBACK": traceback})
        assert result.returncode == status and "goroutine 1 " in result.stderr
        report = sandbox.only_report()
        assert (report["signal"]["name"], report["signal"]["address"]) == ("SIGSEGV", "0x0")
        assert chain(report, program)[:4] == ["main.store", "main.fails", "main.main",
                                              "runtime.main"]
        sandbox.faultline("rm", report["id"])


@pytest.mark.parametrize("flags", [[], ["on-its-own-stack"]])
@pytest.mark.parametrize("how, status", [("exit", 3), ("abort", -6), ("sigkill", -9),
                                         ("raise", -11), ("kill", -11), ("return", -11),
                                         ("fault", -11)])
def test_a_handler_that_ends_the_process_gives_the_original_fault(sandbox, watched, how, status,
                                                                  flags):
    assert sandbox.run(*WATCH, watched, "handles", how, *flags).returncode == status
    report = sandbox.only_report()
    assert (report["kind"], report["signal"]["address"]) == ("crash", "0x0")
    assert report["signal"]["code_name"] == "SEGV_MAPERR"
    assert chain(report, watched) == ["fault", "handles", "main"]


def test_a_fault_that_the_program_survives_is_not_reported(sandbox, watched):
    assert sandbox.run(*WATCH, watched, "repairs").returncode == 0
    assert sandbox.run(*WATCH, watched, "jumps_away").returncode == 2
    assert sandbox.dumps() == []
    sandbox.run(*WATCH, watched, "repairs", "and-aborts")
    assert sandbox.only_report()["signal"]["name"] == "SIGABRT"


def test_a_child_is_reported_and_not_the_wrapper_that_repeats_its_signal(sandbox, victim):
    result = sandbox.run(*WATCH, "timeout", 60, victim, "assert")
    assert result.returncode == -signal.SIGABRT
    report = sandbox.only_report()
    assert_true_chain(report, list_scenarios(victim)["assert"])
    assert "zero == 42" in report["abort_message"]


@pytest.mark.parametrize("limit, scenario", [(1, ["polls", 0, -1]), (60, ["is_killed"])])
def test_a_killed_child_is_reported_and_not_its_wrapper(sandbox, watched, limit, scenario):
    result = sandbox.run(*WATCH, "timeout", "-s", "KILL", limit, watched, *scenario)
    assert result.returncode == -signal.SIGKILL
    wait_until(lambda: "watched" in [entry["product"] for entry in sandbox.list()])
    assert sandbox.only_report()["kind"] == "killed"


def test_a_program_in_the_place_of_a_shell_that_lost_a_child_is_reported(sandbox, watched):
    sandbox.run(*WATCH, "sh", "-c", f"{watched} is_killed; exec {watched} is_killed")
    wait_until(lambda: len(sandbox.list()) == 2)
    assert {entry["product"] for entry in sandbox.list()} == {"watched"}


def test_children_that_die_together_are_all_reported(sandbox, watched):
    sandbox.run(*WATCH, "sh", "-c", f"for i in $(seq 20); do {watched} faults & done; wait",
                check=True)
    assert [entry["top_frame"] for entry in sandbox.list()] == ["fault"] * 20


def test_it_uses_the_folder_and_the_signature_of_the_handler(sandbox, watched):
    for options in [["--ptrace"], []]:
        sandbox.run(FAULTLINE, "run", "--release", "2.1", *options, watched, "faults")
    assert len({dump.parent for dump in sandbox.dumps()}) == 1
    first, second = ((entry["signature"], entry["version"]) for entry in sandbox.list())
    assert first == second and first[1] == "2.1"


@pytest.mark.parametrize("scenario, kind", [("faults", "crash"), ("is_killed", "killed")])
def test_a_linked_program_gets_one_report_with_its_context(sandbox, linked, server, scenario, kind):
    sandbox.run(*WATCH, linked, scenario)
    report = sandbox.only_report()
    assert (report["kind"], report["product"], report["version"]) == (kind, "Linked", "7.1")
    assert report["annotations"] == {"customer": "acme"}
    assert [crumb["message"] for crumb in report["breadcrumbs"]] == ["loaded"]
    assert {thread["stop_reason"] for thread in report["threads"]} == {"end-of-stack"}
    result = sandbox.run(FAULTLINE, "upload", "--url", server.url)
    assert "consent" in result.stdout + result.stderr and not server.requests


@pytest.mark.parametrize("scenario", ["faults", "aborts", "blocks_and_faults", "is_killed"])
def test_a_program_that_cannot_be_read_gets_one_report_that_needs_consent(sandbox, linked, server,
                                                                          scenario):
    powerless = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    sandbox.run(*powerless, *WATCH, linked, scenario, env={"NOT_DUMPABLE": 1})
    report = sandbox.only_report()
    assert (report["product"] == "Linked") == (scenario in ["faults", "aborts"])
    result = sandbox.run(FAULTLINE, "upload", "--url", server.url)
    assert "consent" in result.stdout + result.stderr and not server.requests


def test_withdrawn_consent_holds_for_a_report_in_another_store(sandbox, start, linked, server):
    process = start(linked, "polls", 0, -1, preexec_fn=allow_tracing,
                    env={"WITHDRAWS_CONSENT": 1, "FAULTLINE_DIR": sandbox.directory / "its-own"})
    sandbox.faultline("capture", process.pid)
    result = sandbox.run(FAULTLINE, "upload", "--url", server.url)
    assert "consent" in result.stdout + result.stderr and not server.requests


def test_a_run_file_does_not_record_a_kill_again(sandbox, linked):
    for scenario in "is_killed", "has_no_children":
        sandbox.run(*WATCH, linked, scenario, env={"FAULTLINE_RUN_FILE": 1})
    assert sandbox.only_report()["annotations"] == {"customer": "acme"}


def test_the_static_library_is_found_too(sandbox):
    program = build_program(sandbox.directory / "program", "watched.c", "-O0", "-DLINKED", "-s",
                            "-static", "-Wl,--gc-sections", *LINK_STATICALLY)
    sandbox.run(*WATCH, program, "is_killed")
    assert sandbox.only_report()["annotations"] == {"customer": "acme"}


def test_a_crash_is_uploaded_and_a_kill_only_on_request(sandbox, watched, server):
    settings = {"FAULTLINE_URL": server.url, "FAULTLINE_PRINT": "off"}
    assert sandbox.run(*WATCH, watched, "is_killed", env=settings).stderr == ""
    sandbox.run(*AS_PID_1, *WATCH, watched, "faults", env=settings)  # which waits for the upload
    assert sorted(states(sandbox)) == ["pending", "sent"]
    assert b"faults" in server.requests[0].form()["faultline_resolved"]
    settings["FAULTLINE_UPLOAD_NO_SHUTDOWN"] = "on"
    sandbox.run(*WATCH, watched, "is_killed", env=settings)
    wait_until(lambda: states(sandbox) == ["sent"] * 3)


# ---- Life under the watcher ----

def test_the_program_gets_nothing_of_ours(sandbox):
    script = ("env; ls /proc/$$/fd; grep '^Sig[BIC]' /proc/self/status; grep -c faultline "
              "/proc/$$/maps; exit 42")
    bare, traced = sandbox.run("sh", "-c", script), sandbox.run(*WATCH, "sh", "-c", script)
    assert (traced.returncode, traced.stdout, traced.stderr) == (42, bare.stdout, "")
    assert sandbox.run(*WATCH, "no-such-program").returncode == 127
    assert sandbox.run(*WATCH, "sh", "-c", "kill $$").returncode == -signal.SIGTERM
    assert sandbox.dumps() == []


def test_the_threads_that_an_exec_ends_were_not_killed(sandbox, watched):
    assert sandbox.run(*WATCH, watched, "executes_from_a_thread").returncode == 0
    assert sandbox.dumps() == []


def test_job_control(start, watched):
    process = start(*WATCH, watched, "polls", 2, -1)
    process.send_signal(signal.SIGSTOP)
    assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
    assert status_field(process.pid, "State") in "tT"
    process.send_signal(signal.SIGCONT)
    process.communicate("\n")
    assert process.returncode == 0


def test_ctrl_c_reaches_the_program_and_not_the_watcher(sandbox, watched):
    script = f"trap 'exec {watched} faults' INT; echo ready; read line"
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execve(FAULTLINE, [*WATCH, "sh", "-c", script], sandbox.environment)
    with open(terminal, "r+b", buffering=0) as screen:
        assert screen.readline() == b"ready\r\n"
        wait_until_blocked(pid)
        screen.write(b"\x03")
        assert b"watched crashed" in screen.readline()
        assert os.waitpid(pid, 0)[1] & 0x7f == signal.SIGSEGV


@pytest.mark.parametrize("timeout", [-1, 60000])
def test_an_ignored_signal_does_not_interrupt_epoll_wait(start, watched, timeout):
    process = start(*WATCH, watched, "polls", 0, timeout)
    for _ in range(3):
        wait_until_blocked(process.pid)
        process.send_signal(signal.SIGWINCH)
        wait_until(lambda: int(status_field(process.pid, "ShdPnd"), 16) == 0)
    assert process.communicate("\n")[0] == "1\n"


@pytest.mark.parametrize("call, result", [("epoll_wait", 0), ("epoll_pwait2", 0),
                                          ("sigtimedwait", -errno.EAGAIN), ("read", -errno.EAGAIN)])
def test_a_call_times_out_in_a_stream_of_ignored_signals(start, watched, call, result):
    process = start(*WATCH, watched, "times_out", call)
    wait_until(lambda: process.send_signal(signal.SIGWINCH) or process.poll() == 0)
    assert process.stdout.read() == f"{result} whole\n" * 4


def test_the_program_outlives_its_watcher(start, watched):
    process = start(*WATCH, watched, "polls", 2, -1)
    watcher = int(status_field(process.pid, "TracerPid"))
    assert watcher > 1
    os.kill(watcher, signal.SIGKILL)
    wait_until(lambda: status_field(process.pid, "TracerPid") == "0")
    assert process.communicate("\n")[0] == "1\n" and process.returncode == 0


def test_a_daemon_lets_go_of_its_streams_and_is_still_watched(sandbox, watched):
    os.mkfifo(sandbox.directory / "go")
    sandbox.run(*WATCH, watched, "daemonizes", "go", check=True)
    (sandbox.directory / "go").write_text("")
    wait_until(sandbox.dumps)
    assert chain(sandbox.only_report(), watched) == ["fault", "daemonizes", "main"]


@pytest.mark.parametrize("proc", [["--mount-proc"], []])
def test_as_pid_1_it_has_no_child_to_wait_for(sandbox, watched, proc):
    result = sandbox.run(*AS_PID_1, *proc, *WATCH, watched, "has_no_children")
    assert (result.returncode, result.stdout, result.stderr) == (0, "1\n", "")


@pytest.mark.parametrize("scenario, name", [(["faults"], "SIGSEGV"), (["aborts"], "SIGABRT"),
                                            (["traps"], "SIGTRAP"),
                                            (["breaks_its_filter", "by-a-trap"], "SIGSYS")])
def test_a_crash_of_pid_1_is_reported_and_ends_it(sandbox, watched, scenario, name):
    bare = sandbox.run(*AS_PID_1, watched, *scenario)
    result = sandbox.run(*AS_PID_1, "--mount-proc", *WATCH, watched, *scenario)
    assert result.returncode == bare.returncode < 0 and f"crashed: {name}" in result.stderr
    assert scenario[0] in chain(sandbox.only_report(), watched)


def test_where_ptrace_is_refused_one_line_says_why(sandbox):
    result = sandbox.run(*WATCH, *WATCH, "sh", "-c", "exit 5")
    [line] = result.stderr.splitlines()
    assert result.returncode == 5 and "already does, and ptrace allows one tracer" in line
