"""Under `faultline run`, a sanitizer's error is reported and it ends as it would have."""

import functools
import re

import pytest

from harness import FAULTLINE, build_program, crashed_thread, functions

# Symbolizing is slow, and old runtimes cannot start with all of today's address randomization.
QUICK = "symbolize=0"
FIXED_ADDRESSES = ["setarch", "-R"]


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    @functools.cache
    def build(compiler, flags):
        path = tmp_path_factory.mktemp("sanitized") / "shop"
        return build_program(path, "handler/messages/sanitized.c", "-O1", "-w",
                             *f"-fsanitize={flags}".split(), compiler=compiler)
    return build


def run_both_ways(sandbox, program, scenario, options=""):
    env = {f"{tool}SAN_OPTIONS": f"{QUICK}:{options}" for tool in ("A", "UB", "T", "M")}
    alone = sandbox.run(*FIXED_ADDRESSES, program, scenario, env=env)
    watched = sandbox.run(*FIXED_ADDRESSES, FAULTLINE, "run", "--", program, scenario, env=env)
    assert watched.returncode == alone.returncode != 0
    return alone, watched


def prose(text):
    """Without what changes from run to run: numbers, stacks, and which access came first."""
    lines = [line for line in text.splitlines() if "Sanitizer" in line or "runtime error" in line]
    return [re.sub(r"0x\w+|\d+", "N", line) for line in lines]


FATAL_UB = "undefined -fno-sanitize-recover=all"


@pytest.mark.parametrize("compiler, flags, scenario, options, words, function", [
    ("gcc", "address", "use_after_free", "", "ERROR: AddressSanitizer: heap-use-after-free on", ""),
    ("gcc", "address", "use_after_free", "abort_on_error=1:color=always",
     "ERROR: AddressSanitizer: heap-use-after-free on", ""),
    ("gcc", "address", "leak", "", "ERROR: LeakSanitizer: detected memory leaks", None),
    ("gcc", FATAL_UB, "overflow", "", "runtime error: signed integer overflow", ""),
    ("gcc", "address," + FATAL_UB, "overflow", "", "runtime error: signed integer overflow", ""),
    ("gcc", "thread", "race", "halt_on_error=1", "WARNING: ThreadSanitizer: data race", "count"),
    ("clang", "address", "use_after_free", "", "ERROR: AddressSanitizer: heap-use-after-free", ""),
    ("clang", FATAL_UB, "overflow", "", "runtime error: signed integer overflow", ""),
    ("clang", "thread", "race", "halt_on_error=1", None, "count"),
    ("clang", "memory", "uninitialized", "", "MemorySanitizer: use-of-uninitialized-value", ""),
])
def test_an_error(sandbox, sanitized, compiler, flags, scenario, options, words, function):
    alone, watched = run_both_ways(sandbox, sanitized(compiler, flags), scenario, options)
    assert prose(watched.stderr)[:len(prose(alone.stderr))] == prose(alone.stderr) != []
    report = sandbox.only_report()
    assert report["diagnosis"]["kind"] == "sanitizer"
    assert report["omissions"] == []
    if words:
        assert words in report["abort_message"] and words in report["diagnosis"]["message"]
        assert "\033" not in report["abort_message"]
    else:
        assert report["abort_message"] is None
    if function is not None:
        assert (function or scenario) in functions(crashed_thread(report))
        assert report["title"] == f"sanitizer in {function or scenario}"


def test_a_fault_that_a_sanitizer_catches_is_reported_as_that_fault(sandbox, sanitized):
    run_both_ways(sandbox, sanitized("gcc", "address"), "null_write", "")
    report = sandbox.only_report()
    assert (report["signal"]["name"], report["title"]) == ("SIGSEGV", "null-dereference in fault")
    assert "ERROR: AddressSanitizer: SEGV on" in report["abort_message"]


def test_one_error_is_one_group_whatever_its_addresses(sandbox, sanitized):
    signatures = []
    for scenario in "use_after_free", "use_after_free", "null_write":
        sandbox.run(FAULTLINE, "run", "--", sanitized("gcc", "address"), scenario,
                    env={"ASAN_OPTIONS": QUICK})
        signatures.append(sandbox.show()["signature"])
    assert signatures[0] == signatures[1] != signatures[2]


def test_an_error_that_the_program_survives_is_not_its_cause(sandbox, sanitized):
    run_both_ways(sandbox, sanitized("gcc", "undefined"), "overflow_then_abort")
    report = sandbox.only_report()
    assert (report["diagnosis"]["kind"], report["abort_message"]) == ("abort", None)
