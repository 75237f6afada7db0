"""faultline_backtrace() agrees with the compiler's unwinder, never waits and never faults."""

import pytest

from harness import LINK_FAULTLINE, build_program


@pytest.fixture(scope="module", params=["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def backtraces(request, tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("backtraces") / "backtraces", "backtraces.c",
                         request.param, *LINK_FAULTLINE)


def assert_passes(sandbox, *command):
    result = sandbox.run(*command)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("scenario", ["shapes", "signals", "fibers", "threads", "wild",
                                      "look_alike", "shrunk_fiber", "orphan"])
def test_scenario(sandbox, backtraces, scenario):
    assert_passes(sandbox, backtraces, scenario)


def test_a_walk_that_is_interrupted_or_forked_holds_nobody_up(sandbox):
    program = build_program(sandbox.directory / "backtraces", "backtraces.c", *LINK_FAULTLINE)
    assert_passes(sandbox, program, "reenter")


def test_a_search_for_callers_ends_at_the_top_of_the_stack(sandbox, backtraces):
    assert_passes(sandbox, backtraces, "bounded")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_library_that_replaces_another(sandbox, backtraces, build_id):
    first, second = (
        build_program(sandbox.directory / f"{size}.so", "backtraces.c", f"-DLOCALS={size}",
                      "-shared", "-fPIC", f"-Wl,--build-id={build_id}") for size in (40, 60))
    assert_passes(sandbox, backtraces, "reload", first, second, first, first, second)
    assert_passes(sandbox, backtraces, "reload_in_place", second, first)
