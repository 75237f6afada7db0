"""A program behaves the same with Faultline as without, and its crashes are still reported."""

import signal

import pytest

from harness import (FAULTLINE, LINK_FAULTLINE, build_program, crashed_thread, functions,
                     own_functions)


@pytest.fixture(scope="module")
def observer(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("observer") / "observer", "observer.c")


@pytest.fixture(scope="module")
def linked_observer(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("linked") / "observer", "observer.c",
                         "start_handler.c", *LINK_FAULTLINE)


@pytest.fixture(scope="module")
def last_words(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("last_words") / "last_words", "last_words.c",
                         "-fno-optimize-sibling-calls", "-fno-stack-protector")


def outcome(result):
    return result.returncode, result.stdout.splitlines()


UNSEEN_WHEN_LINKED = [
    "has_more_handlers_than_relays", "vfork_child_resets_its_signals", "reads_masks",
    "mask_is_restored_unseen", "blocking_mask_is_restored_unseen", "suspends_with_a_wider_mask",
    "waits_for_sent_signals", "passes_on_its_signals",
    "passes_on_its_signals one", "onstack_handlers", "handler_switches_contexts",
    "reads_all_writable_memory", "starts_threads_in_a_sandbox sigaltstack"]


@pytest.mark.parametrize("scenario", [*UNSEEN_WHEN_LINKED, "reads_actions", "passes_them_on_twice"])
def test_a_preloaded_program_sees_nothing(sandbox, observer, scenario):
    bare = sandbox.run(observer, *scenario.split())
    assert bare.returncode == 0 and bare.stdout
    assert outcome(sandbox.crash(observer, *scenario.split())) == outcome(bare)
    assert sandbox.dumps() == []


@pytest.mark.parametrize("scenario", UNSEEN_WHEN_LINKED)
def test_a_linked_program_keeps_its_masks_and_stacks(sandbox, observer, linked_observer, scenario):
    bare = sandbox.run(observer, *scenario.split())
    assert outcome(sandbox.run(linked_observer, *scenario.split())) == outcome(bare)
    assert sandbox.dumps() == []


def test_a_linked_program_passes_on_what_its_parent_ignored(sandbox, linked_observer):
    result = sandbox.run("env", "--ignore-signal=FPE", linked_observer, "passes_on_its_signals")
    ignored = [int(line.split()[1], 16) for line in result.stdout.splitlines() if "SigIgn" in line]
    assert [mask >> (signal.SIGFPE - 1) & 1 for mask in ignored] == [1] * 4


def test_thread_stacks_can_be_turned_off_for_a_sandbox(sandbox, observer):
    command = [observer, "starts_threads_in_a_sandbox"]
    assert sandbox.crash(*command).returncode == -signal.SIGSYS
    assert outcome(sandbox.crash(*command, env={"FAULTLINE_THREAD_STACKS": 0})) == (0, ["joined"])


def test_a_crashed_vfork_child_leaves_its_parent_as_it_was(sandbox, observer):
    command = [observer, "vfork_child_aborts"]
    assert outcome(sandbox.crash(*command)) == outcome(sandbox.run(*command))
    assert sandbox.only_report()["diagnosis"]["kind"] == "abort"


def test_the_address_space_that_it_adds(sandbox, observer):
    def added_kib(threads):
        command = [observer, "prints_address_space", threads]
        return int(sandbox.crash(*command).stdout) - int(sandbox.run(*command).stdout)
    at_start = added_kib(0)
    assert 0 < at_start <= 1.7 * 1024
    for threads in [1, 33, 1000]:
        assert added_kib(threads) - at_start <= 64 * threads


@pytest.mark.parametrize("scenario, chain", [
    ("blocked", "fault blocked main"),
    ("blocked_by_its_parent", "fault worker"),
    ("blocked_before_exec", "fault plainly main"),
    ("blocked_with_a_handler", "fault blocked_with_a_handler main"),
    ("one_shot", "fault one_shot main"),
    ("one_shot_raises", "fault one_shot_raises main"),
    ("handler_raises", "fault handler_raises main"),
    ("handler_kills_from_a_thread", "fault worker"),
    ("handler_kills_from_a_thread at-once", "fault worker"),
    ("handler_aborts", "fault handler_aborts main"),
    ("handler_blocks_all_and_aborts", "fault handler_blocks_all_and_aborts main"),
    ("handler_faults_too", "fault handler_faults_too main"),
    ("default_is_set_again", "fault default_is_set_again main"),
    ("overflows_with_a_handler", "recurse overflows_with_a_handler main"),
    ("overflows_with_a_handler onstack", "recurse overflows_with_a_handler main"),
])
def test_the_program_dies_as_it_would_and_the_fault_is_reported(sandbox, last_words, scenario,
                                                                chain):
    bare = sandbox.run(last_words, *scenario.split())
    assert outcome(sandbox.crash(last_words, *scenario.split())) == outcome(bare)
    report = sandbox.only_report()
    assert (report["signal"]["name"], report["signal"]["code"]) == ("SIGSEGV", 1)
    assert own_functions(crashed_thread(report), last_words) == chain.split()


def test_a_wrapper_that_ends_as_its_child_did_adds_no_report(sandbox, last_words):
    assert sandbox.crash("timeout", 50, last_words, "plainly").returncode == -signal.SIGSEGV
    assert functions(crashed_thread(sandbox.only_report()))[0] == "fault"


@pytest.mark.parametrize("scenario, output", [("handler_returns_into_abort", ["own report of 6"]),
                                              ("recovers_and_later_aborts", []),
                                              ("recovers_and_later_aborts blocked", [])])
def test_abort_is_reported_as_itself(sandbox, last_words, scenario, output):
    assert outcome(sandbox.crash(last_words, *scenario.split())) == (-signal.SIGABRT, output)
    assert sandbox.only_report()["diagnosis"]["kind"] == "abort"


@pytest.mark.parametrize("arguments, kind", [([], "abort"), (["assert"], "failed-assertion")])
def test_abort_in_a_thread_that_blocks_every_signal(sandbox, last_words, arguments, kind):
    assert sandbox.crash(last_words, "blocks_and_aborts", *arguments).returncode == -signal.SIGABRT
    report = sandbox.only_report()
    assert report["title"] == f"{kind} in blocks_and_aborts"
    assert not [frame for frame in crashed_thread(report)["frames"]
                if "libfaultline" in frame["module"]]


@pytest.mark.parametrize("scenario, output, first_frames", [
    ("overwrites_its_thread_block 65", [], ["fault", "parse"]),
    ("overwrites_its_thread_block 0", [], ["fault", "parse"]),
    ("overflows_a_large_block", [], ["runaway", "overflows_a_large_block"]),
    ("overwrites_spare_memory", ["overwritten"], ["fault", "overwrites_spare_memory"]),
])
def test_damage_to_what_the_handler_relies_on(sandbox, last_words, scenario, output, first_frames):
    assert outcome(sandbox.crash(last_words, *scenario.split())) == (-signal.SIGSEGV, output)
    assert functions(crashed_thread(sandbox.only_report()))[:2] == first_frames


def test_a_crash_in_a_librarys_constructor(sandbox):
    library = build_program(sandbox.directory / "libearly.so", "early_library.c", "-shared",
                            "-fPIC")
    program = build_program(sandbox.directory / "app", "victim.c", "-Wl,--no-as-needed", library)
    assert sandbox.run(FAULTLINE, "run", program).returncode == -signal.SIGSEGV
    assert functions(crashed_thread(sandbox.only_report()))[0] == "set_up"


ENVIRONMENT_PRINTER = r"""
#include <stdio.h>
#include <stdlib.h>
const char *__asan_default_options(void) { return "detect_leaks=0"; }
int main(void) { printf("%s\n", getenv("LD_PRELOAD") ? "preloaded" : "alone"); return 7; }
"""


@pytest.mark.parametrize("compiler, flags, output", [
    ("musl-gcc", [], "alone"), ("gcc", ["-fsanitize=address"], "preloaded"),
    ("gcc", ["-m32"], "alone")])
def test_a_child_that_the_library_would_stop(sandbox, compiler, flags, output):
    (sandbox.directory / "child.c").write_text(ENVIRONMENT_PRINTER)
    child = build_program(sandbox.directory / "child", sandbox.directory / "child.c", *flags,
                          compiler=compiler)
    (sandbox.directory / "script").write_text(f"#! {child} -x\n")
    (sandbox.directory / "script").chmod(0o755)
    script = "export ASAN_OPTIONS=symbolize=0; ./child; ./script; PATH=$PWD /usr/bin/env child"
    result = sandbox.run("setarch", "--addr-no-randomize", FAULTLINE, "run", "sh", "-c", script)
    assert (*outcome(result), result.stderr) == (7, [output] * 3, "")


def test_a_musl_child_of_a_static_program(sandbox):
    sources = {"child": ENVIRONMENT_PRINTER,
               "parent": "#include <unistd.h>\nint main(int n, char **a) { execv(a[1], a + 1); }"}
    for name, compiler, flag in ("child", "musl-gcc", "-pie"), ("parent", "gcc", "-static"):
        (sandbox.directory / f"{name}.c").write_text(sources[name])
        build_program(sandbox.directory / name, sandbox.directory / f"{name}.c", flag,
                      compiler=compiler)
    for starter in [], ["env"]:
        assert outcome(sandbox.run(FAULTLINE, "run", *starter, "./parent", "./child")) == \
            (7, ["alone"])


def test_a_child_that_cannot_read_the_library_keeps_the_other_preloads(sandbox):
    script = "LD_PRELOAD='libm.so.6 /gone/libfaultline-preload.so:libdl.so.2' printenv LD_PRELOAD"
    result = sandbox.crash("sh", "-c", script)
    assert (result.stdout, result.stderr) == ("libm.so.6 libdl.so.2\n", "")
