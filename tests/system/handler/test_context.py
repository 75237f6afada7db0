"""What the application can add to its reports, and reports without a crash."""

import signal
import zipfile

import pytest

from harness import build_program, crashed_thread, functions, own_functions


def test_everything_that_was_set_is_shown(sandbox, context):
    (sandbox.directory / "app.log").write_bytes(b"old" + b"x" * (4 << 20))
    sandbox.run(context, "everything", "two words", env={"WANTED": "a=b", "UNWANTED": "c"})
    report = sandbox.only_report()
    assert (report["product"], report["version"]) == ("Caf\u00e9 ../app", "1.2")
    assert report["annotations"] == {"early": "before init", "user": "second"}
    assert [int(crumb["message"]) for crumb in report["breadcrumbs"]] == list(range(172, 300))
    assert report["environment"] == {"WANTED": "a=b"}
    assert report["command_line"] == [str(context), "everything", "two words"]
    assert {file["name"]: file["size"] for file in report["attachments"]} == {"log": 4 << 20,
                                                                              "state": 9}
    assert [note.split("'")[1] for note in report["omissions"]] == ["log", "missing", "wild"]
    assert crashed_thread(report)["name"] == "main\x1b[2J"
    assert report["descriptor_count"] == 3 and int(report["limits"]["nofile"]) > 3
    assert report["system"]["kernel"].startswith("Linux ") and all(report["system"].values())
    assert sandbox.dumps()[0].parent.parent == sandbox.store

    sandbox.faultline("pack", "latest", "-o", "bundle.zip")
    with zipfile.ZipFile(sandbox.directory / "bundle.zip") as bundle:
        contents = [bundle.read(name) for name in bundle.namelist()]
    assert b"in memory" in contents and b"x" * (4 << 20) in contents


def test_limits_cut_text_between_characters(sandbox, context):
    assert sandbox.run(context, "fills_the_tables").returncode == -signal.SIGSEGV
    report = sandbox.only_report()
    assert len(report["annotations"]) == 64 and report["annotations"]["late"] == "fits"
    assert report["annotations"]["key1"] == "\u00e9" * 255
    [crumb] = report["breadcrumbs"]
    assert (crumb["category"], crumb["message"]) == ("\u00e9" * 15, "\u00e9" * 103)


def test_writers_stopped_halfway_leave_nothing_torn(sandbox, context):
    for _ in range(10):
        sandbox.run(context, "crashes_among_writers", env={"FAULTLINE_PRINT": 0})
        report = sandbox.show()
        assert len(set(report["annotations"]["shared"])) == 1
        assert all(crumb["message"] == crumb["category"] * 199 for crumb in report["breadcrumbs"])


@pytest.mark.parametrize("kind, omission", [
    ("adds", None), ("faults", "A fault"), ("aborts", "A fault"), ("overflows", "A fault"),
    ("stalls", "The deadline")])
def test_a_callback_cannot_cost_the_report(sandbox, context, kind, omission):
    result = sandbox.run(context, "with_callback", kind)
    assert result.returncode == -signal.SIGSEGV and "with_callback" in result.stderr
    report = sandbox.only_report()
    assert report["annotations"] == {"callback": report["id"]}
    assert report["omissions"] == [f"{omission} cut short the application's callback."] * bool(
        omission)


def test_a_callback_that_exits_leaves_the_committed_report(sandbox, context):
    assert sandbox.run(context, "with_callback", "exits").returncode == 7
    assert functions(crashed_thread(sandbox.only_report()))[:2] == ["fault", "with_callback"]


@pytest.mark.parametrize("run_file", [0, 1])
def test_a_callback_can_drop_the_report(sandbox, context, run_file):
    result = sandbox.run(context, "with_callback", "drops", env={"FAULTLINE_RUN_FILE": run_file})
    assert (result.returncode, result.stderr, sandbox.dumps()) == (-signal.SIGSEGV, "", [])


def test_an_older_thread_can_opt_in(sandbox, context):
    sandbox.run(context, "older_thread_opts_in")
    assert own_functions(crashed_thread(sandbox.only_report()), context) == ["recurse",
                                                                             "opt_in_and_overflow"]


def test_wrong_options_name_the_cause_and_install_nothing(sandbox, context):
    result = sandbox.run(context, "wrong_options")
    causes = ["options.size", "options.flags", "options.product", "Not a directory", "options.url",
              "options.ca_file", "/no/such/reporter", "/proc/"]
    lines = result.stdout.splitlines()
    assert result.returncode == 0 and len(lines) == len(causes)
    assert all(cause in line for cause, line in zip(causes, lines))


def test_options_of_older_and_newer_callers(sandbox, context):
    assert sandbox.run(context, "options_of_other_sizes").returncode == -signal.SIGSEGV
    assert sandbox.only_report()["product"] == "older"


@pytest.fixture(scope="module", params=[[], ["-static-libstdc++"]], ids=["shared", "static"])
def uncaught(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("uncaught") / "uncaught"
    return build_program(path, "uncaught.cc", "-w", *request.param, compiler="g++")


@pytest.mark.parametrize("kind, type_name, what", [
    ("plain", "std::runtime_error", "plain"),
    ("noexcept", "std::runtime_error", "plain"),
    ("rethrown", "std::logic_error", "again"),
    ("multiple", "app::Multiple", "second base"),
    ("virtual", "app::Virtual", "virtual base"),
    ("treacherous", "app::Treacherous", None),
    ("int", "int", None),
])
def test_an_uncaught_exception(sandbox, uncaught, kind, type_name, what):
    assert sandbox.crash(uncaught, kind).returncode == -signal.SIGABRT
    assert sandbox.only_report()["exception"] == {"type": type_name, "what": what}


def test_a_caught_exception_is_not_blamed(sandbox, uncaught):
    sandbox.crash(uncaught, "caught")
    assert sandbox.only_report()["exception"] is None


@pytest.mark.parametrize("parked", [[], ["parked"]])
def test_a_report_without_a_crash(sandbox, context, parked):
    result = sandbox.run(context, "reports_itself", *parked)
    report = sandbox.only_report()
    assert result.stdout == f"{report['id']} {len(parked)}\n" and result.stderr == ""
    assert (report["kind"], report["reason"], report["signal"]) == ("requested", "curious", None)
    assert [own_functions(thread, context) for thread in report["threads"]] == [
        ["reports_itself", "main"], ["sleep_in_poll"]]


def test_reports_without_a_crash_while_threads_come_and_go(sandbox, context):
    assert sandbox.run(context, "reports_itself_among_churn").returncode == 0
    assert 1 <= len(sandbox.dumps()) <= 5


def test_a_backtrace_equals_glibcs_also_in_a_signal_handler(sandbox, context):
    result = sandbox.run(context, "takes_backtraces")
    assert (result.returncode, result.stdout) == (0, f"0 1\n{signal.SIGUSR1.value} 1\n")


def test_a_backtrace_forgets_a_library_that_another_has_replaced(sandbox, context):
    for name, words in ("small.so", 20), ("large.so", 40):
        build_program(sandbox.directory / name, "padded_frame.c", "-shared", "-fPIC",
                      f"-DWORDS={words}")
    result = sandbox.run(context, "takes_backtraces_through_a_replaced_library")
    assert (result.returncode, result.stdout) == (0, "20 1\n40 1\n" * 2)


def test_backtraces_that_are_taken_at_once_equal_glibcs(sandbox, context):
    result = sandbox.run(context, "takes_backtraces_in_many_threads")
    assert (result.returncode, result.stdout.splitlines()) == (0, ["0 1"] * 32 * 500)


def test_the_watchdog_reports_a_spinning_thread_once(sandbox, context):
    assert sandbox.run(context, "misses_a_heartbeat").returncode == 0
    report = sandbox.only_report()
    assert report["kind"] == "hang"
    assert own_functions(crashed_thread(report), context) == ["spin_for", "misses_a_heartbeat",
                                                              "main"]
