"""Every scenario of victim.c gives one report, the exact chain with its files and lines, and death
by its own signal.

FAULTLINE_CORPUS_RUNS repeats each of them."""

import os
import re

from corpus import NAMES, assert_true_chain, assert_true_lines, list_scenarios
from harness import FAULTLINE, UNSHARE, crashed_thread

RUNS = int(os.environ.get("FAULTLINE_CORPUS_RUNS", 1))


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", [name for name in NAMES if name != "ok"])


def test_no_scenario_is_missed(victim):
    assert set(NAMES) == set(list_scenarios(victim))


def test_scenario(sandbox, victim, name):
    scenario = list_scenarios(victim)[name]
    jailed = name == "chroot"
    for _ in range(RUNS):
        result = sandbox.run(*UNSHARE * jailed, FAULTLINE, "run", victim, name,
                             env={"FAULTLINE_RUN_FILE": int(jailed)})
        assert result.returncode == -scenario.signal
        assert "stderr" in name or jailed or scenario.frames[0] in result.stderr
        report = sandbox.only_report()
        assert_true_chain(report, scenario)
        assert_true_lines(report, victim)
        assert name == "bad-sp" or crashed_thread(report)["stop_reason"] == "end-of-stack"
        sandbox.faultline("rm", report["id"])


def test_in_a_jail_the_frames_go_to_stderr(sandbox, victim):
    result = sandbox.run(*UNSHARE, FAULTLINE, "run", victim, "chroot")
    assert "the report was not saved" in result.stderr and sandbox.dumps() == []
    symbolized = sandbox.faultline("symbolize", input=result.stderr).stdout
    assert re.search(r"fault.*do_chroot.*middle.*outer.*main", symbolized, re.DOTALL)
