"""The store: what it holds, who can read it, its bounds, and the run file."""

import fcntl
import random
import shutil
import signal
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PRELOAD, UNSHARE, crashed_thread, functions, wait_until

QUIET = {"FAULTLINE_PRINT": 0}
RUN_FILE = {"FAULTLINE_RUN_FILE": 1}


def test_it_is_private_whatever_the_umask(sandbox, victim):
    sandbox.crash(victim, "null", umask=0)
    wait_until(lambda: list(sandbox.store.rglob("*.resolved")))
    for path in [sandbox.store, *sandbox.store.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


@pytest.mark.parametrize("variables, place", [
    ({}, ".local/state/faultline"), ({"XDG_STATE_HOME": "{}/state"}, "state/faultline")])
def test_the_default_place(sandbox, victim, variables, place):
    sandbox.environment.pop("FAULTLINE_DIR")
    sandbox.environment |= {name: value.format(sandbox.directory)
                            for name, value in variables.items()}
    sandbox.crash(victim, "null")
    [entry] = sandbox.list()
    assert entry["path"].startswith(f"{sandbox.directory}/{place}/")


@pytest.mark.parametrize("scenario", ["null", "abort", "no-cfi", "threads", "overflow",
                                      "in-signal"])
def test_a_dump_holds_no_environment_command_line_or_key(sandbox, victim, scenario):
    variables = {"PASSWORD": "Zq7wZq7wZq7w" * 8,
                 "FAULTLINE_URL": "http://Zq7wZq7w@127.0.0.1:1/Zq7w",
                 "AWS_SECRET_ACCESS_KEY": "Zq7w" * 10, "FAULTLINE_UPLOAD_KEY": "Zq7w" * 10}
    # The program's own strcmp() loads what follows its arguments, and lazy binding spills that.
    sandbox.crash(victim, scenario, "3", "-" * 256, "Zq7w" * 20, env=variables)
    [dump] = sandbox.dumps()
    assert b"Zq7w" not in dump.read_bytes()


def test_quiet_prints_nothing_and_still_keeps_the_names(sandbox, victim):
    program = shutil.copy(victim, sandbox.directory)
    assert sandbox.crash(program, "null", env={"FAULTLINE_PRINT": " Off\r"}).stderr == ""
    wait_until(lambda: list(sandbox.store.rglob("*.resolved")))
    shutil.copy("/bin/ls", program)
    assert functions(crashed_thread(sandbox.show()))[:2] == ["fault", "do_null"]


def test_a_url_without_a_scheme_is_pointed_out(sandbox, victim):
    result = sandbox.crash(victim, "null", env={"FAULTLINE_URL": "127.0.0.1:1/submit"})
    assert "the URL lacks https://" in result.stderr and sandbox.list()[0]["state"] == "pending"


def signals_in(sandbox):
    return sorted(entry["signal"] for entry in sandbox.list())


@pytest.mark.parametrize("reports, size, most", [(10, 0, 10), (0, 60000, 10)])
def test_a_crash_loop_spares_the_only_copy_of_another_crash(sandbox, context, reports, size, most):
    sandbox.run(context, "with_quota", reports, size, "abort", env=QUIET)
    for _ in range(30):
        sandbox.run(context, "with_quota", reports, size, env=QUIET)
    kept = signals_in(sandbox)
    assert kept[0] == "SIGABRT" and 2 <= len(kept) <= most
    assert not size or sum(dump.stat().st_size for dump in sandbox.dumps()) <= size
    assert sandbox.show()["dropped_reports"] == 31 - len(kept)


def test_dumps_that_cannot_be_compared_are_not_taken_for_repeats(sandbox, context):
    folder = sandbox.store / "bounded"
    folder.mkdir(parents=True)
    for name in "first", "second":
        (folder / f"{name}.dmp").write_text("another tool's")
    for _ in range(6):
        sandbox.run(context, "with_quota", 4, 0, env=QUIET)
    assert len(sandbox.dumps()) == 4
    assert {"first", "second"} < {dump.stem for dump in sandbox.dumps()}


def test_sent_reports_go_first_and_other_programs_are_left_alone(sandbox, context, victim):
    sandbox.run(context, "with_quota", 3, 0, "abort", env=QUIET)
    sandbox.dumps()[0].with_suffix(".sent").touch()
    sandbox.crash(victim, "divide", env=QUIET)
    for _ in range(3):
        sandbox.run(context, "with_quota", 3, 0, env=QUIET)
    assert signals_in(sandbox) == ["SIGFPE"] + ["SIGSEGV"] * 3


@pytest.mark.parametrize("limit, least", [(100, 48), (20, 18)])
def test_many_processes_at_once(sandbox, context, limit, least):
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: sandbox.run(context, "with_quota", limit, 0, env=QUIET), range(48)))
    assert least - 16 * (limit < 48) <= len(sandbox.list()) <= min(48, limit + 16)
    sandbox.run(context, "with_quota", limit, 0, env=QUIET)
    assert len(sandbox.list()) <= limit


def test_a_burst_that_prunes_without_the_lock_keeps_a_copy_of_each_crash(sandbox, context):
    sandbox.run(context, "with_quota", 10, 0, "abort", env=QUIET)
    with open(sandbox.store / "bounded/ledger") as ledger, ThreadPoolExecutor(60) as pool:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        list(pool.map(lambda _: sandbox.run(context, "with_quota", 10, 0, env=QUIET), range(60)))
    kept = signals_in(sandbox)
    assert kept[0] == "SIGABRT" and 5 <= kept.count("SIGSEGV") < 60


def test_a_kill_at_any_moment_leaves_every_listed_report_readable(sandbox, victim):
    generator = random.Random(1)
    environment = sandbox.environment_with({"LD_PRELOAD": PRELOAD, **QUIET})
    for number in range(120):
        process = subprocess.Popen([victim, "null"],
                                   env={**environment, "FAULTLINE_RUN_FILE": str(number % 2)})
        time.sleep(generator.uniform(0, 0.004))
        if number % 10:
            process.kill()
        process.wait()
    entries = sandbox.list()
    assert len(entries) >= 12
    for entry in entries:
        assert sandbox.show(entry["path"])["damage"] == []


def test_the_application_can_ask_whether_its_last_run_crashed(sandbox, context):
    answers = [sandbox.run(context, "ends", ending).stdout
               for ending in ["normally", "crashed", "normally", "normally"]]
    assert answers == ["0\n", "0\n", "1\n", "0\n"]


@pytest.mark.parametrize("ending", ["normally", "shutdown"])
def test_a_clean_end_leaves_no_run_file(sandbox, context, ending):
    assert sandbox.run(context, "ends", ending, env=RUN_FILE).returncode == 0
    assert [path for path in sandbox.store.rglob("*") if path.is_file()] == []


def test_a_kill_leaves_a_record_at_the_next_start(sandbox, context):
    assert sandbox.run(context, "ends", "killed", env=RUN_FILE).returncode == -signal.SIGKILL
    assert sandbox.list() == []
    assert sandbox.run(context, "ends", "normally", env=RUN_FILE).stdout == "0\n"
    report = sandbox.only_report()
    assert (report["kind"], report["version"]) == ("no-shutdown", "3")
    assert [crumb["message"] for crumb in report["breadcrumbs"]] == ["parent"]
    assert "ended without shutdown" in sandbox.faultline("show", "latest").stdout


def test_a_living_process_keeps_its_run_file(sandbox, context):
    with subprocess.Popen([context, "ends", "waiting"], env=sandbox.environment_with(RUN_FILE),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as living:
        living.stdout.readline()
        sandbox.run(context, "ends", "normally", env=RUN_FILE)
        assert len(sandbox.dumps()) == 1 and sandbox.list() == []
    assert sandbox.dumps() == []


@pytest.mark.parametrize("ending", ["crashed", "reusing"])
def test_a_crash_with_a_run_file_gives_one_report(sandbox, context, ending):
    precious = sandbox.directory / "precious"
    precious.write_text("the application's own")
    sandbox.run(context, "ends", ending, env=RUN_FILE)
    assert sandbox.run(context, "ends", "normally", env=RUN_FILE).stdout == "1\n"
    assert [crumb["message"] for crumb in sandbox.only_report()["breadcrumbs"]] == ["parent"]
    assert precious.read_text() == "the application's own"


def test_a_jailed_crash_is_committed_inside_its_run_file(sandbox, victim):
    jailed = [*UNSHARE, "env", f"LD_PRELOAD={PRELOAD}", victim]
    sandbox.run(*jailed, "chroot", env=RUN_FILE)
    report = sandbox.only_report()
    assert functions(crashed_thread(report))[:2] == ["fault", "do_chroot"]
    sandbox.run(*jailed, "ok", env=RUN_FILE)
    assert [dump.name for dump in sandbox.dumps()] == [report["id"] + ".dmp"]
