"""Each diagnosis and signature, from a program that really crashes that way."""

import os
import signal
import struct
import subprocess

import pytest

from harness import PRELOAD, PROGRAMS, build_program, crashed_thread
from reading import CAUSES_FLAGS, stored_crash


def diagnose(sandbox, *command):
    """The report, once it is known that stderr gave the same cause."""
    result = sandbox.crash(*command)
    report = sandbox.show()
    assert report["diagnosis"]["message"] in result.stderr
    return report


@pytest.mark.parametrize("scenario, kind, words", [
    ("null", "null-dereference", "write through a null pointer (address 0x0)"),
    ("call-null", "null-dereference", "execute at address 0x0"),
    ("call-wild", "bad-call", "0x41414141000"),
    ("abort", "abort", "called abort()"),
    ("assert", "failed-assertion", "zero == 42"),
    ("divide", "division-by-zero", "division by zero"),
    ("illegal", "illegal-instruction", "deliberate trap"),
    ("breakpoint", "trap", "breakpoint"),
    ("raised", "raised-signal", "sent SIGSEGV to itself"),
    ("bus", "truncated-file", "memfd:empty"),
    ("bad-sp", "bad-stack-pointer", "0x10"),
    ("overflow", "stack-overflow", "recurse -> recurse"),
    ("overflow-thread", "stack-overflow", "recurse -> recurse"),
    ("double-free", "double-free", "double free detected"),
    ("heap-corrupt", "heap-corruption", "inside the allocator"),
    ("deep 5000", "null-dereference", "null pointer"),
])
def test_victim(sandbox, victim, scenario, kind, words):
    diagnosis = diagnose(sandbox, victim, *scenario.split())["diagnosis"]
    assert diagnosis["kind"] == kind
    assert words in diagnosis["message"]


@pytest.mark.parametrize("cause, kind, words", [
    ("null_read", "null-dereference", "read through a null pointer (address 0x18)"),
    ("null_far", "null-dereference", f"write through a null pointer (address {400000:#x})"),
    ("unmapped", "unmapped-address", "write to unmapped memory (address 0x41414141000)"),
    ("read_only", "write-to-read-only", "read-only"),
    ("guard_page", "protected-memory", "read from inaccessible memory"),
    ("call_data", "bad-call", "not executable"),
    ("non_canonical", "non-canonical-address", "0xdeadbeefdeadbee8"),
    ("non_canonical_rbp", "non-canonical-address", "0xdeadbeefdeadbee8"),
    ("non_canonical_call", "bad-call", "non-canonical address 0xdeadbeefdeadbee0"),
    ("misaligned", "misaligned-access", "multiple of 16"),
    ("privileged", "illegal-instruction", "kernel"),
    ("unexplained", "unknown", "unknown"),
    ("bad_opcode", "illegal-instruction", "illegal instruction"),
    ("division_overflow", "division-overflow", "does not fit"),
    ("float_division", "division-by-zero", "floating-point"),
    ("float_invalid", "arithmetic-error", "invalid floating-point operation"),
    ("canary", "stack-smashing", "stack smashing detected"),
    ("smashed_return", "stack-smashing", "0x4141414141414141"),
    ("wild_return", "stack-smashing", "0x41414141000"),
    ("shadow_stack", "stack-smashing", "its copy on the shadow stack"),
    ("fortified", "buffer-overflow", "buffer overflow detected"),
    ("invalid_free", "heap-corruption", "free(): invalid pointer"),
    ("seccomp", "denied-syscall", "140 (getpriority)"),
    ("cycle", "stack-overflow", "pang -> pong -> ping -> pang"),
    ("huge_frame", "stack-overflow", "stack overflow"),
])
def test_cause(sandbox, causes, cause, kind, words):
    diagnosis = diagnose(sandbox, causes, cause)["diagnosis"]
    assert diagnosis["kind"] == kind
    assert words in diagnosis["message"]


def test_an_overflow_is_measured_against_the_limit(sandbox, causes):
    report = diagnose(sandbox, "sh", "-c", f"ulimit -s 1024; exec {causes} huge_frame")
    assert report["diagnosis"]["evidence"][0].endswith("a stack that holds 1024 KiB.")


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT])
def test_signal_from_another_process(sandbox, causes, number):
    environment = sandbox.environment_with({"LD_PRELOAD": PRELOAD})
    with subprocess.Popen([causes, "wait_for_signal"], env=environment, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.send_signal(number)
    report = sandbox.show()
    assert report["diagnosis"]["kind"] == "external-signal"
    assert f"pid {os.getpid()}," in report["diagnosis"]["message"]
    assert report["signal"]["sender_pid"] == os.getpid()
    assert not any("machinery" in frame for frame in crashed_thread(report)["frames"])


@pytest.mark.parametrize("cause, kind, words", [
    ("guard_region", "protected-memory", "read from a guard region"),
    ("guard_region_overflow", "stack-overflow", "pang -> pong -> ping -> pang"),
])
def test_guard_regions(sandbox, causes, cause, kind, words):
    if sandbox.crash(causes, cause).returncode == 77:
        pytest.skip("guard regions need Linux 6.13")
    diagnosis = sandbox.show()["diagnosis"]
    assert diagnosis["kind"] == kind
    assert words in diagnosis["message"]


def test_an_unloaded_library(sandbox, causes):
    """The symbols are in a dependency, which goes with the library that the program closes."""
    source = sandbox.directory / "inner.c"
    source.write_text("int variable = 1; void function(void) {}")
    inner = build_program(sandbox.directory / "libinner.so", source, "-shared", "-fPIC")
    build_program(sandbox.directory / "libgone.so", "-shared", "-Wl,--no-as-needed", inner)
    listing = subprocess.check_output(["nm", inner], text=True)
    offset = int(listing.split(" T function")[0].split()[-1], 16)

    report = diagnose(sandbox, causes, "unloaded_call", 40)
    assert report["title"] == "bad-call in unloaded_call"
    assert "into libinner.so, a library that was unloaded" in report["diagnosis"]["message"]
    assert f"was {inner}+{offset:#x} until" in report["diagnosis"]["evidence"][0]
    diagnosis = diagnose(sandbox, causes, "unloaded_data")["diagnosis"]
    assert "data of libinner.so, a library that was unloaded" in diagnosis["message"]
    assert "unloaded" not in str(diagnose(sandbox, causes, "unmapped")["diagnosis"])

    sandbox.run("gdb", "-batch", "-nx", "-readnever", "-ex=run", "-ex=gcore core", "--args", causes,
                "unloaded_call")
    assert "one that was unloaded" in sandbox.show("core")["diagnosis"]["evidence"][0]


def as_old_breakpad_wrote_it(dump, sender=None):
    """Without our streams, the signal's code or its parameters."""
    data = bytearray(dump.read_bytes())
    count, directory = struct.unpack_from("<II", data, 8)
    for entry in range(directory, directory + 12 * count, 12):
        stream, _, offset = struct.unpack_from("<III", data, entry)
        if stream >> 16 in (0x464c, 0x5379):
            struct.pack_into("<I", data, entry, 0x7777 + entry)
        if stream == 6:
            struct.pack_into("<I", data, offset + 12, 0)
            struct.pack_into("<I", data, offset + 32, 0)
            if sender:
                struct.pack_into("<II", data, offset + 24, *sender)
    copy = dump.parents[2] / "breakpad.dmp"
    copy.write_bytes(data)
    return copy


@pytest.mark.parametrize("program, cause, kind", [
    ("victim", "divide", "division-by-zero"),
    ("victim", "bus", "truncated-file"),
    ("causes", "division_overflow", "division-overflow"),
    ("causes", "float_invalid", "unknown"),
    ("causes", "read_only", "write-to-read-only"),
    ("causes", "smashed_return", "stack-smashing"),
    ("causes", "non_canonical", "non-canonical-address"),
])
def test_a_dump_without_a_signal_code(sandbox, request, program, cause, kind):
    dump = stored_crash(sandbox, request.getfixturevalue(program), cause)
    report = sandbox.show(as_old_breakpad_wrote_it(dump))
    assert (report["signal"]["code"], report["diagnosis"]["kind"]) == (0, kind)


def test_a_dump_with_the_sender_in_place_of_the_address(sandbox, victim):
    dump = stored_crash(sandbox, victim, "abort")
    pid = sandbox.show()["pid"]
    for sender, kind in (pid, "abort"), (pid + 1, "external-signal"):
        report = sandbox.show(as_old_breakpad_wrote_it(dump, (sender, 1000)))
        assert report["diagnosis"]["kind"] == kind
        fields = [report["signal"][name] for name in ("address", "sender_pid", "sender_uid")]
        assert fields == ["0x0", sender, 1000]


def test_exceptions(sandbox):
    program = build_program(sandbox.directory / "shop", "causes.cc", compiler="g++")
    thrown = diagnose(sandbox, program, "object")
    assert thrown["diagnosis"]["message"] == "uncaught exception of type shop::Sold: no apples left"
    assert thrown["exception"] == {"type": "shop::Sold", "what": "no apples left"}
    assert thrown["title"] == "uncaught-exception in shop::buy"
    number = diagnose(sandbox, program, "number")
    assert number["diagnosis"]["message"] == "uncaught exception of type int"
    assert number["signature"] != thrown["signature"]
    assert diagnose(sandbox, program, "terminate")["diagnosis"]["kind"] == "abort"
    assert diagnose(sandbox, program, "pure")["diagnosis"]["kind"] == "pure-virtual-call"


def test_a_sanitizer_that_aborts(sandbox):
    source = sandbox.directory / "freed.c"
    source.write_text("#include <stdlib.h>\n"
                      "int main(void) { char *volatile p = malloc(1); free(p); return *p; }")
    program = build_program(sandbox.directory / "freed", source, "-w", "-fsanitize=address")
    options = "abort_on_error=1:symbolize=0:verify_asan_link_order=0"
    sandbox.crash(program, env={"ASAN_OPTIONS": options})
    assert sandbox.show()["title"] == "sanitizer in main"


def test_the_program_takes_the_blame_for_its_library_calls(sandbox, causes):
    assert diagnose(sandbox, causes, "null_in_libc")["title"] == "null-dereference in null_in_libc"
    assert diagnose(sandbox, causes, "invalid_free")["title"] == "heap-corruption in invalid_free"


def signature(sandbox, *command):
    return diagnose(sandbox, *command)["signature"]


def test_signature_survives_a_rebuild(sandbox, causes):
    moved = sandbox.directory / "moved.c"
    moved.write_text("\n" * 9 + (PROGRAMS / "causes.c").read_text())
    rebuilt = build_program(sandbox.directory / "causes", moved, "-O0", *CAUSES_FLAGS)
    for arguments in ["null_read"], ["two_asserts", 1], ["cycle"]:
        assert signature(sandbox, causes, *arguments) == signature(sandbox, rebuilt, *arguments)


def test_signature_ignores_depth_and_where_the_stack_ran_out(sandbox, causes, victim):
    assert len({signature(sandbox, causes, "cycle", shift) for shift in range(3)}) == 1
    assert signature(sandbox, victim, "deep", 1) == signature(sandbox, victim, "deep", 300)


def test_signature_separates_bugs(sandbox, causes, victim):
    bugs = [(causes, "two_asserts", 1), (causes, "two_asserts", 2), (victim, "null"),
            (victim, "divide"), (victim, "abort"), (victim, "assert")]
    assert len({signature(sandbox, *bug) for bug in bugs}) == len(bugs)
