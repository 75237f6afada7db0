"""Healthy programs, and programs with fault handlers of their own."""

import re
import signal

import pytest

from harness import (BUILD, FAULTLINE, LINK_FAULTLINE, LINK_STATICALLY, PROGRAMS, build_program,
                     crashed_thread, functions)


@pytest.fixture(scope="module")
def neighbours(tmp_path_factory):
    path = tmp_path_factory.mktemp("neighbours") / "neighbours"
    return build_program(path, "neighbours.c", *LINK_FAULTLINE)


def assert_null_fault_reported(sandbox):
    report = sandbox.only_report()
    assert report["signal"]["name"] == "SIGSEGV"
    assert report["diagnosis"]["kind"] == "null-dereference"
    return functions(crashed_thread(report))


def test_a_program_restarted_by_its_callback_has_the_mask_that_it_had(sandbox, neighbours):
    result = sandbox.run(neighbours, "restarts_from_its_callback")
    assert result.stdout == "SigBlk:\t0000000000000200\n"
    assert assert_null_fault_reported(sandbox)[0] == "fault"


def test_each_thread_has_its_own_error_message(sandbox, neighbours):
    assert sandbox.run(neighbours, "fails_in_two_threads").stdout == "options.directory is empty\n"


@pytest.mark.parametrize("start", ["run", "crash"])
def test_a_linked_program_can_opt_out_of_a_signal(sandbox, neighbours, start):
    assert getattr(sandbox, start)(neighbours, "opts_out").returncode == -signal.SIGSEGV
    assert sandbox.dumps() == []


def test_a_copy_from_dlopen_takes_over_from_the_preloaded_one(sandbox):
    code = (f"import ctypes; own = ctypes.CDLL('{BUILD}/lib/libfaultline.so'); "
            "own.faultline_init(None); own.faultline_annotate(b'copy', b'own'); "
            "ctypes.string_at(0)")
    assert sandbox.crash("/usr/bin/python3", "-c", code).returncode == -signal.SIGSEGV
    assert sandbox.only_report()["annotations"] == {"copy": "own"}


def test_a_healthy_process_looks_the_same(sandbox, hazards):
    bare = sandbox.run(hazards, "describe_self").stdout
    assert sandbox.crash(hazards, "describe_self").stdout == bare != ""
    assert not sandbox.store.exists()


def test_nothing_leaks_as_threads_come_and_go(sandbox, hazards):
    grown = int(sandbox.crash(hazards, "threads_come_and_go").stdout.split()[2])
    assert grown < 1000  # pages: one leaked stack for each thread would be 86,000


def test_exceptions_and_pthread_exit_work_in_a_plugin(sandbox, hazards, plugin):
    result = sandbox.crash(hazards, "healthy_plugin", plugin)
    assert (result.returncode, result.stdout) == (0, "from the plug-in\ndestroyed\n")


def test_run_passes_on_the_exit_status(sandbox):
    assert sandbox.run(FAULTLINE, "run", "--", "sh", "-c", "exit 42").returncode == 42
    result = sandbox.faultline("run", "no-such-program", status=127)
    assert result.stderr == "faultline: cannot run no-such-program: No such file or directory\n"


@pytest.mark.parametrize("compiler, flags, cause", [("gcc", ["-static"], "fully static"),
                                                    ("musl-gcc", [], "another C library")])
def test_run_says_when_a_program_cannot_take_the_handler(sandbox, compiler, flags, cause):
    (sandbox.directory / "seven.c").write_text("int main(void) { return 7; }\n")
    program = build_program(sandbox.directory / "seven", sandbox.directory / "seven.c", *flags,
                            compiler=compiler)
    [line] = sandbox.faultline("run", program, status=7).stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize("scenario", ["repairs_and_then_crashes",
                                      "waits_for_another_thread_to_repair"])
def test_a_repaired_fault_is_not_reported(sandbox, neighbours, scenario):
    result = sandbox.run(neighbours, scenario)
    assert result.returncode == 0 and "kept 0" not in result.stdout
    assert sandbox.dumps() == []


@pytest.mark.parametrize("scenario", [["repairs_and_then_crashes", "yes"], ["repairs_once"],
                                      ["ignores_signals"]])
def test_a_real_crash_after_survived_signals_is_reported(sandbox, neighbours, scenario):
    result = sandbox.run(neighbours, *scenario)
    assert result.returncode == -signal.SIGSEGV and result.stdout.startswith("healthy")
    assert assert_null_fault_reported(sandbox)[0] == "fault"


@pytest.mark.parametrize("scenario, output", [("jumps_away_and_then_aborts", "healthy\n"),
                                              ("handles_sigabrt", "handler\nhealthy\nhandler\n")])
def test_abort_is_reported_as_itself(sandbox, neighbours, scenario, output):
    result = sandbox.run(neighbours, scenario)
    assert (result.returncode, result.stdout) == (-signal.SIGABRT, output)
    assert sandbox.only_report()["diagnosis"]["kind"] == "abort"


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("kind, status", [("aborts", -signal.SIGABRT), ("raises", -signal.SIGSEGV),
                                          ("defaults", -signal.SIGSEGV)])
def test_an_earlier_handler_that_gives_up(sandbox, neighbours, kind, status, first):
    result = sandbox.run(neighbours, "crashes_with_handler", kind,
                         env={"FAULTLINE_REPORT_FIRST": first})
    assert result.returncode == status
    assert assert_null_fault_reported(sandbox)[0] == "fault"


@pytest.mark.parametrize("first", [0, 1])
def test_an_earlier_handler_that_exits_owns_the_crash(sandbox, neighbours, first):
    result = sandbox.run(neighbours, "crashes_with_handler", "exits",
                         env={"FAULTLINE_REPORT_FIRST": first})
    assert (result.returncode, len(sandbox.dumps())) == (7, first)


@pytest.mark.parametrize("scenario", [
    "later_handler_chains", "later_handler_gives_up raises", "later_handler_gives_up returns",
    "earlier_handler_raises_at_once", "restores_ours_without_flags",
    "restores_ours_without_flags unseen"])
def test_handlers_that_come_and_go_do_not_cost_the_report(sandbox, neighbours, scenario):
    assert sandbox.run(neighbours, *scenario.split()).returncode == -signal.SIGSEGV
    assert assert_null_fault_reported(sandbox)[0] == "fault"


@pytest.mark.parametrize("again", [[], ["again"]])
def test_shutdown_restores_what_was_there(sandbox, neighbours, again):
    result = sandbox.run(neighbours, "shutdown_restores", *again)
    assert (result.returncode, result.stdout) == (-signal.SIGABRT, "1 1 1\n")
    assert len(sandbox.dumps()) == len(again)


@pytest.mark.parametrize("order", ["ours first", "theirs first"])
def test_pythons_faulthandler(sandbox, order):
    start = f"ctypes.CDLL('{BUILD}/lib/libfaultline.so').faultline_init(None)"
    steps = [start, "faulthandler.enable()"][::1 if order == "ours first" else -1]
    code = f"import ctypes, faulthandler; {'; '.join(steps)}; ctypes.string_at(0)"
    result = sandbox.run("/usr/bin/python3", "-c", code)
    assert result.returncode == -signal.SIGSEGV and "Fatal Python error" in result.stderr
    names = assert_null_fault_reported(sandbox)
    assert "strlen" in names[0] and "Py_BytesMain" in names


def test_rusts_overflow_handler(sandbox):
    program = sandbox.directory / "overflow"
    sandbox.run("/usr/bin/rustc", "-g", "-o", program, PROGRAMS / "handler/overflow.rs",
                f"-L{BUILD}/lib", f"-Clink-arg=-Wl,-rpath,{BUILD}/lib", check=True)
    result = sandbox.run(program)
    assert result.returncode == -signal.SIGABRT and "has overflowed its stack" in result.stderr
    report = sandbox.only_report()
    assert report["diagnosis"]["kind"] == "stack-overflow"
    assert "overflow::main" in functions(crashed_thread(report))


@pytest.mark.parametrize("order", ["ours first", "theirs first"])
def test_the_jvm(sandbox, order):
    # Without a frame pointer here, JVM 21 faults again as it writes its report. After dlopen(),
    # the handler that it has by then is out of our sight, and glibc 2.41's abort() with it.
    flags = ["-O0"] if order == "theirs first" else []
    bridge = build_program(sandbox.directory / "bridge.so", "jvm_bridge.c", "-shared", "-fPIC",
                           *flags, *LINK_FAULTLINE)
    start = sandbox.crash if order == "ours first" else sandbox.run
    result = start("java", PROGRAMS / "handler/Faults.java", bridge)
    assert result.stdout.startswith("survived 40000 null pointers and 2 overflows\n")
    assert result.returncode in (-signal.SIGSEGV, -signal.SIGABRT)
    assert assert_null_fault_reported(sandbox)[0] == "Java_Faults_crash"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
@pytest.mark.parametrize("link", [LINK_FAULTLINE, LINK_STATICALLY], ids=["shared", "static"])
def test_sanitized_builds(sandbox, compiler, sanitizer, link):
    program = build_program(sandbox.directory / "context", "context.c", f"-fsanitize={sanitizer}",
                            *link, compiler=compiler)
    # These runtimes predate the wider address randomization of current kernels.
    command = ["setarch", "--addr-no-randomize", program]
    healthy = sandbox.run(*command, "reports_itself", "parked")
    assert (healthy.returncode, healthy.stderr) == (0, "")
    options = {"FAULTLINE_REPORT_FIRST": 1, "TSAN_OPTIONS": "report_signal_unsafe=0"}
    crashed = sandbox.run(*command, "crashes_among_writers", env=options)
    assert re.search(r"SUMMARY: \w+Sanitizer: SEGV", crashed.stderr)
    report = sandbox.show()
    assert functions(crashed_thread(report))[0] == "fault" and len(sandbox.dumps()) == 2
    assert sum("write_forever" in functions(thread) for thread in report["threads"]) == 3


@pytest.mark.parametrize("link", [LINK_FAULTLINE, LINK_STATICALLY])
def test_a_linked_program_that_is_also_preloaded_reports_once(sandbox, link):
    program = build_program(sandbox.directory / "context", "context.c", *link)
    sandbox.crash(program, "with_callback", "adds")
    assert "callback" in sandbox.only_report()["annotations"]
