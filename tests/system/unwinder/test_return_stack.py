"""The return stack gives the true callers when an overflow has destroyed the whole stack."""

import pytest

from harness import BUILD, build_program, crashed_thread

INSTRUMENT = ["-finstrument-functions", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
              "-lfaultline-return-stack", "-lfaultline-return-ring"]
BUILDS = {
    "gcc": ("g++", []),
    "gcc-debug": ("g++", ["-O0", "-fstack-protector-all"]),
    "clang": ("clang++", []),
}
CALLERS = {
    **{name: [name] for name in ["plain", "returning", "after_longjmp", "after_exception",
                                 "after_signal", "through_inlined"]},
    "through_library": ["compare", "through_library"],
}


@pytest.fixture(scope="module", params=BUILDS)
def smash(request, tmp_path_factory):
    compiler, flags = BUILDS[request.param]
    return build_program(tmp_path_factory.mktemp("smash") / "smash", "smash.cc", *flags,
                         *INSTRUMENT, compiler=compiler)


def walk(sandbox, program, scenario):
    assert sandbox.crash(program, scenario, env={"FAULTLINE_PRINT": 0}).returncode < 0
    thread = crashed_thread(sandbox.show())
    frames = [frame for frame in thread["frames"]
              if not frame["inlined"] and frame.get("module") == str(program)
              and frame["function"] != "__cyg_profile_func_exit"]
    return thread, frames


@pytest.mark.parametrize("scenario", CALLERS)
def test_callers_survive(sandbox, smash, scenario):
    thread, frames = walk(sandbox, smash, scenario)
    assert [frame["function"] for frame in frames] == ["smash", *CALLERS[scenario], "run", "main"]
    assert {frame["trust"] for frame in frames[1:]} == {"return-stack"}
    assert thread["stop_reason"] == "lost"

    overwritten = thread["overwritten_return"]
    assert thread["frames"][overwritten["frame"]]["function"] == "smash"
    assert overwritten["expected"] == frames[1]["pc"]
    assert overwritten["found"] == "0x4141414141414141"


def test_the_smashed_function_takes_the_blame(sandbox, smash):
    walk(sandbox, smash, "returning")
    assert sandbox.show()["title"] == "stack-smashing in smash"


def test_deep_stack_keeps_the_latest_64_calls(sandbox, smash):
    _, frames = walk(sandbox, smash, "deep")
    assert [frame["function"] for frame in frames] == ["smash"] + ["descend"] * 64


def test_rings_are_reused(sandbox, smash):
    assert sandbox.run(smash, "many_threads").returncode == 0


def test_one_overwritten_address_is_repaired_and_none_is_imagined(sandbox):
    victim = build_program(sandbox.directory / "victim", "victim.c", *INSTRUMENT)
    for scenario, chain in [("clobbered-return", "fault clobber do_clobbered_return"),
                            ("in-signal", "fault on_signal do_in_signal"),
                            ("forked-child", "fault do_forked_child"),
                            ("no-cfi", "fault bare do_no_cfi")]:
        thread, frames = walk(sandbox, victim, scenario)
        names = [frame["function"] for frame in frames]
        assert names == f"{chain} middle outer main _start".split()
        assert bool(thread.get("overwritten_return")) == (scenario == "clobbered-return")
