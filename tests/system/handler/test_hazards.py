"""Crashes in the places and circumstances where crash reporters tend to fail."""

import os
import shutil
import signal
import time

import pytest

from harness import (FAULTLINE, LINK_STATICALLY, PRELOAD, UNSHARE, build_program, crashed_thread,
                     functions, llvm_tool, own_functions, wait_until)


@pytest.mark.parametrize("scenario, chain", [
    ("overflow_c11_thread", "recurse c11_overflower"),
    ("overflow_in_key_destructor", "recurse overflowing_destructor"),
    ("small_alternate_stack", "fault small_alternate_stack main"),
    ("on_fiber", "fault fiber"),
    ("cancelled_crasher", "fault crash_when_cancelled"),
    ("sigwait_thread", "fault sigwait_thread main"),
    ("hanging_atfork", "fault hanging_atfork main"),
    ("closed_streams", "fault closed_streams main"),
    ("sandbox_traps_the_last_signal", "fault sandbox_traps_the_last_signal main"),
    ("ignored_sigchld", "fault ignored_sigchld main"),
])
def test_gives_one_report_with_the_exact_chain(sandbox, hazards, scenario, chain):
    assert sandbox.crash(hazards, scenario).returncode == -signal.SIGSEGV
    report = sandbox.only_report()
    assert own_functions(crashed_thread(report), hazards) == chain.split()
    assert report["damage"] == report["omissions"] == []


@pytest.mark.parametrize("scenario", ["overflow_fiber", "overflow_fiber_in_thread"])
def test_an_overflowed_fiber_keeps_its_stack_for_other_readers(sandbox, hazards, scenario):
    sandbox.crash(hazards, scenario)
    output = sandbox.run(llvm_tool("lldb"), "-x", "-b", hazards, "-c", *sandbox.dumps(),
                         "-o", "bt").stdout
    assert output.count("hazards`recurse") > 100


def test_threads_that_start_exit_and_are_cancelled_meanwhile(sandbox, hazards):
    for count in range(1, 21):
        result = sandbox.crash(hazards, "churning_threads", env={"FAULTLINE_PRINT": 0})
        assert (result.returncode, len(sandbox.dumps())) == (-signal.SIGSEGV, count)
        report = sandbox.show()
        assert own_functions(crashed_thread(report), hazards)[0] == "fault"
        tids = [str(thread["tid"]) for thread in report["threads"]]
        assert len(set(tids)) == len(tids) and set(tids) > set(result.stdout.split())


def test_threads_that_cannot_be_signalled_are_not_waited_for(sandbox, hazards):
    sandbox.crash(hazards, "unreachable_threads")
    threads = {thread["name"]: thread for thread in sandbox.only_report()["threads"]}
    assert own_functions(threads["sleeper"], hazards) == ["idle", "unreachable_sleeper"]
    assert (threads["spinner"]["frames"], threads["spinner"]["stop_reason"]) == ([], "no-registers")


def test_a_vfork_child_does_not_use_up_its_parents_handler(sandbox, hazards):
    assert sandbox.crash(hazards, "vfork_child_crashes_first").returncode == -signal.SIGSEGV
    assert len({sandbox.show(entry["id"])["pid"] for entry in sandbox.list()}) == 2


def test_a_sandbox_that_traps_our_own_system_calls(sandbox, hazards):
    result = sandbox.crash(hazards, "trapping_sandbox")
    assert result.returncode == -signal.SIGSYS
    assert "trapping_sandbox+0x" in result.stderr
    assert sandbox.only_report()["diagnosis"]["kind"] == "denied-syscall"


def test_a_file_that_took_the_number_of_stderr_gets_no_trace(sandbox, hazards):
    data = sandbox.directory / "data"
    data.write_text("precious")
    assert sandbox.crash(hazards, "data_in_place_of_stderr", data).returncode == -signal.SIGSEGV
    assert own_functions(crashed_thread(sandbox.only_report()), hazards)[0] == "fault"
    assert data.read_text() == "precious"


def test_a_daemon_uses_the_store_that_was_relative_at_its_start(sandbox, hazards):
    assert sandbox.crash(hazards, "daemonized", env={"FAULTLINE_DIR": "store"}).returncode == 0
    wait_until(lambda: list(sandbox.store.rglob("*.resolved")))
    assert own_functions(crashed_thread(sandbox.only_report()), hazards)[0] == "fault"


@pytest.mark.parametrize("proc", [["--mount-proc"], []])
def test_pid_1_exits_with_the_signals_number(sandbox, victim, proc):
    result = sandbox.run(*UNSHARE, "--pid", "--fork", *proc, FAULTLINE, "run", victim, "threads", 4)
    assert result.returncode == 128 + signal.SIGSEGV
    report = sandbox.only_report()
    assert (report["pid"], len(report["threads"])) == (1, 4)


@pytest.mark.parametrize("prints", [0, 1])
def test_under_valgrind(sandbox, prints):
    # Valgrind cannot read all of clang's debug information.
    program = build_program(sandbox.directory / "victim", "victim.c", "start_handler.c",
                            *LINK_STATICALLY, "-Wl,--strip-debug")
    result = sandbox.run("valgrind", "--tool=none", "-q", program, "threads", 5,
                         env={"FAULTLINE_PRINT": prints})
    assert result.returncode == -signal.SIGSEGV
    assert functions(crashed_thread(sandbox.only_report()))[0] == "fault"
    wait_until(lambda: list(sandbox.store.rglob("*.resolved")))


def test_under_strace(sandbox, victim):
    result = sandbox.run("strace", "-f", "-o", "/dev/null", FAULTLINE, "run", victim, "threads", 4)
    assert result.returncode == -signal.SIGSEGV
    assert sum("idler" in functions(thread) for thread in sandbox.only_report()["threads"]) == 3


def test_under_gdb(sandbox, victim):
    result = sandbox.run("gdb", "-nx", "-batch", "-ex", f"set exec-wrapper {FAULTLINE} run",
                         "-ex", "handle SIGSEGV nostop noprint pass", "-ex", "run",
                         "--args", victim, "threads", 4)
    assert "terminated with signal SIGSEGV" in result.stdout
    assert sum("idler" in functions(thread) for thread in sandbox.only_report()["threads"]) == 3


def test_a_debugger_sees_the_original_fault_when_the_process_dies(sandbox, victim):
    result = sandbox.run("gdb", "-nx", "-batch", "-ex", f"set exec-wrapper {FAULTLINE} run",
                         "-ex", "run", "-ex", "continue", "-ex", "bt 1",
                         "-ex", "print $_siginfo.si_code", "--args", victim, "null")
    assert result.stdout.count("received signal SIGSEGV") == 2
    assert "#0  " in result.stdout and " fault ()" in result.stdout.split("#0  ")[1]
    assert result.stdout.endswith("= 1\n")


def in_mount_namespace(sandbox, preparation, *command, env=None):
    return sandbox.run(*sandbox.own_var_tmp(preparation), "env", f"LD_PRELOAD={PRELOAD}", *command,
                       env=env)


@pytest.mark.parametrize("options, cause", [("size=4k", "No space left"), ("ro", "Read-only")])
def test_a_store_that_cannot_be_written_gives_way_to_a_private_one(sandbox, victim, options, cause):
    sandbox.store.mkdir()
    result = in_mount_namespace(sandbox, f"mount -t tmpfs -o {options} none store", victim, "null")
    assert "do_null" in result.stderr and cause in result.stderr
    assert "/var/tmp/faultline-0/" in result.stderr
    assert len(list((sandbox.directory / "var-tmp").rglob("*.dmp"))) == 1


def test_with_no_disk_at_all_the_trace_is_still_symbolized(sandbox, victim):
    read_only = "mount -t tmpfs -o ro none /var/tmp && mount --rbind -o ro /tmp /tmp"
    result = in_mount_namespace(sandbox, read_only, victim, "null",
                                env={"FAULTLINE_DIR": "/var/tmp/store"})
    assert result.returncode == -signal.SIGSEGV
    assert "victim.c:" in result.stderr and "not saved" in result.stderr


def test_a_write_that_fails_halfway_leaves_no_file(sandbox, hazards):
    result = in_mount_namespace(sandbox, "true",
                                hazards, "file_size_limit")
    assert result.returncode == -signal.SIGSEGV
    assert "file_size_limit+0x" in result.stderr and "File too large" in result.stderr
    assert [path for path in sandbox.directory.rglob("*") if path.is_file()] == []


def test_a_private_store_is_used_through_the_descriptor_that_was_checked(sandbox, victim):
    trace = sandbox.directory / "trace"
    sandbox.run(*sandbox.own_var_tmp(), "strace", "-o", trace, "-e", "trace=%file",
                "-E", f"LD_PRELOAD={PRELOAD}", victim, "null",
                env={"FAULTLINE_DIR": None, "HOME": None})
    assert len(list((sandbox.directory / "var-tmp").rglob("*.dmp"))) == 1
    calls = trace.read_text().partition('mkdirat(AT_FDCWD, "/var/tmp/faultline-0"')[2]
    assert "renameat(" in calls and '"/var/tmp/faultline-0/' not in calls


def test_a_service_without_a_home(sandbox, victim):
    result = in_mount_namespace(sandbox, "true", victim, "null",
                                env={"FAULTLINE_DIR": None, "HOME": "/nonexistent"})
    [dump] = (sandbox.directory / "var-tmp" / "faultline-0").rglob("*.dmp")
    assert dump.stem[:8] in result.stderr


def test_a_planted_private_store_is_not_used(sandbox, victim):
    plant = "mkdir trap && ln -s $PWD/trap /var/tmp/faultline-0 && mount --rbind -o ro /tmp /tmp"
    result = in_mount_namespace(sandbox, plant, victim, "null",
                                env={"FAULTLINE_DIR": None, "HOME": None})
    assert "not a private directory" in result.stderr
    assert list((sandbox.directory / "trap").iterdir()) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has privileges to drop")
@pytest.mark.parametrize("run_file", [0, 1])
def test_after_dropping_privileges(sandbox, hazards, run_file):
    result = in_mount_namespace(sandbox, "true", hazards, "dropped_privileges", 54321,
                                env={"FAULTLINE_RUN_FILE": run_file})
    private = sandbox.directory / "var-tmp" / "faultline-54321"
    [dump] = (sandbox.store if run_file else private).rglob("*.dmp")
    assert dump.name in result.stderr
    assert dump.stat().st_uid == (0 if run_file else 54321)
    assert own_functions(crashed_thread(sandbox.show(dump)), hazards)[0] == "fault"


@pytest.mark.parametrize("link", [[], ["-Wl,--build-id=none"], ["-Wl,-z,max-page-size=0x200000"],
                                  ["-fuse-ld=lld"]])
def test_a_library_from_dlopen(sandbox, hazards, link):
    library = build_program(sandbox.directory / "lib \u00fc.so", "plugin.cc", "-shared", "-fPIC",
                            *link, compiler="g++")
    sandbox.crash(hazards, "in_plugin", library)
    assert functions(crashed_thread(sandbox.only_report()))[:3] == ["fault", "plugin_call",
                                                                    "in_plugin"]


@pytest.mark.parametrize("change", ["rm lib.so app", "cp /bin/ls new; mv new lib.so; "
                                    "cp /bin/ls new; mv new app"])
def test_files_deleted_or_replaced_since_they_were_loaded(sandbox, hazards, plugin, change):
    shutil.copy(hazards, sandbox.directory / "app")
    shutil.copy(plugin, sandbox.directory / "lib.so")
    result = sandbox.crash("./app", "in_plugin", "./lib.so", change)
    assert "scenario.h:" in result.stderr and "plugin_call" in result.stderr
    assert functions(crashed_thread(sandbox.only_report()))[:3] == ["fault", "plugin_call",
                                                                    "in_plugin"]


def crash_huge(sandbox, hazards, threads, mappings, libraries):
    (sandbox.directory / "tiny.c").write_text("int tiny(void) { return 1; }\n")
    tiny = build_program(sandbox.directory / "tiny.so", sandbox.directory / "tiny.c", "-shared",
                         "-nostdlib", "-Wl,-z,noseparate-code")
    for number in range(libraries):
        shutil.copy(tiny, sandbox.directory / f"tiny{number}")
    result = sandbox.crash(hazards, "huge", threads, mappings, sandbox.directory / "tiny",
                           libraries, env={"FAULTLINE_PRINT": 0})
    assert result.returncode == -signal.SIGSEGV, result.stderr
    [dump] = sandbox.dumps()
    return sandbox.show(dump, "--full")


def test_10000_threads_2000_libraries_and_60000_mappings(sandbox, hazards):
    report = crash_huge(sandbox, hazards, threads=10000, mappings=36000, libraries=2000)
    assert report["omissions"] == report["damage"] == []
    assert len(report["modules"]) > 2000 and len(report["memory_map"]) > 60000
    assert [thread["stop_reason"] for thread in report["threads"]] == ["end-of-stack"] * 10000


def test_past_the_limit_the_report_says_what_was_left_out(sandbox, hazards):
    report = crash_huge(sandbox, hazards, threads=1, mappings=0, libraries=4200)
    assert len(report["modules"]) == 4096
    assert "modules were left out" in report["omissions"][0]
    assert functions(crashed_thread(report))[:3] == ["fault", "huge", "main"]


@pytest.mark.parametrize("script", ["exit 1", "exec sleep 30", None])
def test_a_reporter_that_fails_hangs_or_is_not_a_program(sandbox, context, script):
    reporter = sandbox.directory / "reporter"
    reporter.write_text(f"#!/bin/sh\n{script}\n" if script else "")
    reporter.chmod(0o755)
    start = time.monotonic()
    result = sandbox.run(context, "with_reporter", reporter)
    assert time.monotonic() - start < 20 and result.returncode == -signal.SIGSEGV
    [dump] = sandbox.dumps()
    assert "(build id " in result.stderr and "with_reporter+0x" in result.stderr
    assert f"Saved as {dump}" in result.stderr


def test_helpers_get_only_listed_variables_and_descriptors(sandbox, context):
    reporter = sandbox.directory / "reporter"
    reporter.write_text("#!/bin/sh\nenv >&2; ls /proc/self/fd/ >&2\n")
    reporter.chmod(0o755)
    result = sandbox.run("sh", "-c", f"exec 9</dev/null; exec {context} with_reporter {reporter}",
                         env={"LD_PRELOAD": PRELOAD, "SECRET": "x", "AWS_SESSION_TOKEN": "y"})
    lines = result.stderr.splitlines()
    names = {line.split("=")[0] for line in lines}
    assert "HOME" in names and not names & {"LD_PRELOAD", "SECRET", "AWS_SESSION_TOKEN"}
    assert "3" in lines and "9" not in lines
