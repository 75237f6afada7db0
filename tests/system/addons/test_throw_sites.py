"""The report of an uncaught exception shows where it was first thrown."""

import json
import signal
import types

import pytest

from harness import (BUILD, FAULTLINE, LINK_FAULTLINE, PROGRAMS, TOOLS, build_program,
                     crashed_thread, functions)

SOURCE_LINES = (PROGRAMS / "addons/cxx20/throws.cc").read_text().splitlines()
[ORIGIN_LINE] = [i + 1 for i, line in enumerate(SOURCE_LINES) if line.endswith("// the origin")]
RUNTIMES = {
    "libstdc++.so.6": ("g++", [], []),
    "libc++abi.so.1": ("clang++", ["-nostdinc++", f"-isystem{TOOLS}/libc++"],
                       ["-nostdlib++", "-l:libc++.so.1", "-l:libc++abi.so.1"]),
}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    def build(runtime, compiler, headers, libraries):
        folder = tmp_path_factory.mktemp("throws")
        code = build_program(folder / "throws.o", "throws.cc", "-c", "-fPIC", "-std=c++20", "-O1",
                             *headers, compiler=compiler)

        def link(name, *flags):
            return build_program(folder / name, code, *flags, *libraries, compiler=compiler)
        return types.SimpleNamespace(runtime=runtime, link=link, program=link("throws"),
                                     plugin=link("throws.so", "-shared"))
    return {runtime: build(runtime, *how) for runtime, how in RUNTIMES.items()}


@pytest.fixture(params=RUNTIMES)
def build(builds, request):
    return builds[request.param]


@pytest.fixture
def gnu(builds):
    return builds["libstdc++.so.6"]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("host") / "host", "plugin_host.c")


def run(sandbox, *command, **options):
    return sandbox.run(FAULTLINE, "run", "--throw-sites", "--", *command, **options)


def thrown_stack(report):
    [stack] = report["related_stacks"]
    assert stack["role"] == "thrown" and report["diagnosis"]["kind"] == "uncaught-exception"
    return stack


def assert_shows_origin(sandbox, result):
    report = sandbox.only_report()
    stack = thrown_stack(report)
    assert (stack["frames"][0]["function"], stack["frames"][0]["line"]) == ("origin", ORIGIN_LINE)
    assert stack["tid"] == int(result.stdout)
    assert report["title"] == "uncaught-exception in origin"
    assert report["exception"]["type"] == "failure"
    return stack


@pytest.mark.parametrize("scenario, caller", [
    ("plain", "plain"), ("through_noexcept", "through_noexcept"), ("rethrown", "rethrown"),
    ("among_many", "among_many"), ("from_coroutine", "from_coroutine"), ("replaced", "replaced"),
    ("while_handling", "mismatched_catch"), ("below_a_handler", "mismatched_catch"),
    ("while_unwinding", "while_unwinding"),
    ("after_fork", "after_fork"), ("from_future", "start_thread"), ("in_thread", "start_thread")])
def test_the_first_throw_is_shown(sandbox, build, scenario, caller):
    result = run(sandbox, build.program, scenario)
    stack = assert_shows_origin(sandbox, result)
    assert caller in functions(stack) and stack["stop_reason"] == "end-of-stack"
    assert f"Thrown by thread {stack['tid']}:\n" in result.stderr
    assert "throw failure(); // the origin" in result.stderr


def test_the_stack_is_the_one_that_a_crash_at_the_throw_has(sandbox, build):
    stack = assert_shows_origin(sandbox, run(sandbox, build.program, "plain"))
    pcs = [frame["pc"] for frame in stack["frames"]]
    assert pcs == [frame["pc"] for frame in crashed_thread(sandbox.show())["frames"]][-len(pcs):]


def test_a_deep_stack_says_that_it_was_cut(sandbox, build):
    stack = assert_shows_origin(sandbox, run(sandbox, build.program, "deep"))
    assert functions(stack)[1:] == ["descend"] * 63 and stack["stop_reason"] == "limit"


def test_a_throw_does_not_search_beyond_code_without_cfi(sandbox, gnu):
    result = run(sandbox, gnu.program, "without_cfi")
    stack = assert_shows_origin(sandbox, result)
    assert (functions(stack)[-1], stack["stop_reason"]) == ("call_without_cfi", "limit")
    assert "(its callers were not recorded)" in result.stderr


def test_one_throw_is_one_group_however_it_escapes(sandbox, gnu):
    sandbox.crash(gnu.program, "plain")
    for scenario in "plain", "from_future", "from_coroutine":
        run(sandbox, gnu.program, scenario)
    assert len({sandbox.show(entry["id"])["signature"] for entry in sandbox.list()}) == 1


@pytest.mark.parametrize("scenario, culprit", [
    ("through_helper", "validate"), ("made", "made"), ("in_library", "in_library")])
def test_helpers_and_the_library_are_not_blamed(sandbox, build, scenario, culprit):
    run(sandbox, build.program, scenario)
    report = sandbox.only_report()
    assert culprit in functions(thrown_stack(report))
    assert report["title"].startswith(f"uncaught-exception in {culprit}")


@pytest.mark.parametrize("scenario", ["abort_in_catch", "pure_call_in_catch", "unseen"])
def test_no_stack_is_shown_rather_than_another_exceptions(sandbox, build, scenario):
    result = run(sandbox, build.program, scenario, env={"RUNTIME": build.runtime})
    assert result.returncode == -signal.SIGABRT
    report = sandbox.only_report()
    assert report["related_stacks"] == [] and bool(report["exception"]) == (scenario == "unseen")


def test_exceptions_behave_as_before(sandbox, build):
    result = run(sandbox, build.program, "healthy")
    assert (result.returncode, result.stderr, sandbox.dumps()) == (0, "", [])


@pytest.mark.parametrize("order", [1, -1])
def test_private_plugins_each_keep_their_runtime(sandbox, builds, host, order):
    first, second = [build.plugin for build in builds.values()][::order]
    result = run(sandbox, host, *[first, "healthy", second, "healthy"] * 2, first, "from_future")
    assert_shows_origin(sandbox, result)


def test_a_plugin_with_a_static_runtime(sandbox, gnu, host):
    plugin = gnu.link("static.so", "-shared", "-static-libstdc++", "-Wl,--hash-style=sysv")
    assert_shows_origin(sandbox, run(sandbox, host, plugin, "healthy", plugin, "rethrown"))


def test_a_plugin_that_links_the_library_itself(sandbox, gnu, host):
    plugin = gnu.link("linked.so", "-shared", *LINK_FAULTLINE, "-lfaultline-throw-sites")
    assert_shows_origin(sandbox, sandbox.crash(host, plugin, "rethrown"))


def test_linking_without_the_handler_is_harmless(sandbox, gnu):
    for flags in [], ["-static-libstdc++"]:
        program = gnu.link("alone", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
                           "-lfaultline-throw-sites", *flags)
        assert sandbox.run(program, "healthy").returncode == 0


def test_uploads_keep_the_stack_and_the_group(sandbox, gnu, server):
    program = gnu.link("deleted")
    run(sandbox, program, "from_future")
    whole = sandbox.show()
    program.unlink()
    sandbox.faultline("upload", *server.speak("zip"), "--frames-only")
    (sandbox.directory / "sent.zip").write_bytes(server.requests[-1].raw)
    sent = sandbox.show("sent.zip")
    assert functions(thrown_stack(sent)) == functions(thrown_stack(whole))
    assert sent["signature"] == whole["signature"]

    sandbox.dumps()[0].with_suffix(".sent").unlink()
    sandbox.faultline("upload", *server.speak("sentry"))
    _, [(_, payload), (dump, _)] = server.requests[-1].envelope()
    event, stack = json.loads(payload), thrown_stack(whole)
    thread = event["threads"]["values"][0]
    assert thread["name"] == f"thrown by thread {stack['tid']}"
    assert [frame["instruction_addr"] for frame in thread["stacktrace"]["frames"]] == [
        frame["pc"] for frame in reversed(stack["frames"]) if not frame["inlined"]]
    assert event["exception"]["values"][0]["stacktrace"] == thread["stacktrace"]
    assert dump["attachment_type"] == "event.attachment"
