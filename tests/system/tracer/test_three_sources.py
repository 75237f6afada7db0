"""The crash corpus gives the same chains from the handler, from the tracer and from a core."""

from pathlib import Path

import pytest

from cores import SECRETS, kernel_core
from corpus import NAMES, assert_true_chain, list_scenarios
from harness import FAULTLINE, UNSHARE, crashed_thread


def places(report):
    """All frames, the C library's too. How deep an overflow goes varies from run to run."""
    frames = [(Path(frame["module"]).name, frame["offset"]) if frame["module"] else None
              for frame in crashed_thread(report)["frames"]]
    return frames[-4:] if len(frames) > 1000 else frames


@pytest.mark.parametrize("name", [name for name in NAMES if name != "ok"])
def test_scenario(sandbox, victim, name):
    scenario = list_scenarios(victim)[name]
    jailed = name == "chroot"
    command = [victim, name, *["3"] * (name == "threads")]
    reports = []
    for options in [["--ptrace"], []]:
        store = sandbox.directory / f"store{len(reports)}"
        result = sandbox.run(*UNSHARE * jailed, FAULTLINE, "run", "--dir", store, *options,
                             *command, env={"FAULTLINE_RUN_FILE": int(jailed)})
        assert result.returncode == -scenario.signal
        [dump] = store.rglob("*.dmp")
        reports.append(sandbox.show(dump))
    # The core would be written in the jail, or be replaced by that of the child's parent.
    if name not in ("chroot", "forked-child"):
        reports.append(sandbox.show(kernel_core(sandbox, *command)))
    for report in reports:
        assert_true_chain(report, scenario)
        assert name == "race" or places(report) == places(reports[0])


def test_no_source_keeps_the_vector_registers_of_a_signal_frame(sandbox, watched):
    command = [watched, "faults_above_a_secret"]
    for options in [["--ptrace"], []]:
        sandbox.run(FAULTLINE, "run", *options, *command, env=SECRETS)
    sandbox.faultline("import", kernel_core(sandbox, *command))
    assert [b"hush" in dump.read_bytes() for dump in sandbox.dumps()] == [False] * 3
