"""A report survives damage to the process, and keeps no memory that it has no need of."""

import signal

import pytest

from harness import LINK_STATICALLY, build_program, crashed_thread, functions, own_functions

FLAGS = ["-fno-optimize-sibling-calls", "-U_FORTIFY_SOURCE", "-fno-stack-protector", "-w"]


@pytest.fixture(scope="module")
def damage(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("damage") / "damage", "damage.c", *FLAGS)


def test_an_overflow_through_the_auxiliary_vector(sandbox, damage):
    result = sandbox.crash(damage, "overflow_main_stack")
    report = sandbox.only_report()
    assert "parse" in functions(crashed_thread(report))[:3] and "damage.c:" in result.stderr
    assert report["omissions"] == []


def assert_reports_the_overwriter(sandbox, result, program):
    assert result.returncode == -signal.SIGSEGV and "damage.c:" in result.stderr
    report = sandbox.only_report()
    assert own_functions(crashed_thread(report), program) == ["overwrite_data", "main"]
    assert len(report["threads"]) == 2 and report["omissions"] == report["damage"] == []


@pytest.mark.parametrize("library", ["libc.so", "ld-linux"])
@pytest.mark.parametrize("byte", [0, 0x41, 0xff])
def test_all_data_of_a_system_library_overwritten(sandbox, damage, library, byte):
    result = sandbox.crash(damage, "overwrite_data", library, byte)
    assert_reports_the_overwriter(sandbox, result, damage)


def test_the_static_library_needs_no_lazy_binding(sandbox):
    program = build_program(sandbox.directory / "damage", "damage.c", "start_handler.c", *FLAGS,
                            *LINK_STATICALLY, "-Wl,-z,lazy")
    result = sandbox.run(program, "overwrite_data", "ld-linux", 0x41)
    assert_reports_the_overwriter(sandbox, result, program)


@pytest.mark.parametrize("layout", ["separate-code", "noseparate-code"])
def test_code_and_header_moved_to_anonymous_memory(sandbox, layout):
    program = build_program(sandbox.directory / "damage", "damage.c", *FLAGS, f"-Wl,-z,{layout}")
    assert "scenario.h:" in sandbox.crash(program, "moved_code").stderr
    assert own_functions(crashed_thread(sandbox.only_report()), program) == [
        "fault", "moved_code", "main"]


@pytest.mark.parametrize("scenario", ["fiber_in_heap", "other_thread_on_fiber",
                                      "signal_stack_in_heap", "thread_locals"])
def test_nothing_is_kept_above_the_outermost_frame(sandbox, damage, scenario):
    sandbox.crash(damage, scenario)
    assert functions(crashed_thread(sandbox.only_report()))[0] == "fault"
    contents = sandbox.dumps()[0].read_bytes()
    assert b"SECRET_0" not in contents
    assert (b"a local of the fiber" in contents) == (scenario == "fiber_in_heap")


def test_the_reserve_holds_200_threads(sandbox, damage):
    sandbox.crash(damage, "no_memory_left", 200, env={"FAULTLINE_PRINT": 0})
    report = sandbox.only_report()
    assert [thread["stop_reason"] for thread in report["threads"]] == ["end-of-stack"] * 200
    assert report["omissions"] == []
