"""Core files, the kernel's and gdb's, through `show` and `import`."""

import os
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from cores import ARGUMENT, IA64, gdb_core, kernel_core, stacks
from corpus import assert_true_chain, list_scenarios, own_frames
from harness import BREAKPAD, Sandbox, build_program, crashed_thread, functions
from processes import allow_tracing


def build_id(path):
    notes = subprocess.check_output(["readelf", "-n", path], text=True)
    return notes.split("Build ID:")[1].split()[0]


def module_named(report, name):
    [module] = [module for module in report["modules"] if Path(module["path"]).name == name]
    return module


@pytest.fixture(scope="module")
def scenarios(victim):
    return list_scenarios(victim)


@pytest.fixture(scope="module", params=[kernel_core, gdb_core])
def threads_core(request, victim, tmp_path_factory):
    return request.param(Sandbox(tmp_path_factory.mktemp("core")), victim, "threads", ARGUMENT)


def test_core_gives_signal_threads_and_modules(sandbox, threads_core, victim, scenarios):
    report = sandbox.show(threads_core)
    assert_true_chain(report, scenarios["threads"])
    assert (report["cpu"], report["signal"]["address"]) == ("x86_64", "0x0")
    assert [own_frames(thread) for thread in report["threads"][1:]] == [["idler"]] * 2
    assert {thread["stop_reason"] for thread in report["threads"]} == {"end-of-stack"}
    libc = module_named(report, "libc.so.6")
    assert libc["build_id"] == build_id(libc["path"])
    assert module_named(report, "victim")["build_id"] == build_id(victim)
    assert len(report["modules"]) == 4  # with the loader and the vDSO


@pytest.mark.parametrize("name", ["abort", "vdso", "in-signal", "jit", "overflow", "call-null"])
def test_kernel_core_gives_the_true_chain(sandbox, victim, scenarios, name):
    core = kernel_core(sandbox, victim, name)
    assert_true_chain(sandbox.show(core), scenarios[name])
    sandbox.faultline("import", core)
    assert_true_chain(sandbox.show(), scenarios[name])


@pytest.mark.parametrize("cause, kind, words", [
    ("smashed_return", "stack-smashing", "0x4141414141414141"),
    ("canary", "stack-smashing", "stack smashing detected"),
])
def test_kernel_core_is_diagnosed_like_a_report(sandbox, causes, cause, kind, words):
    core = kernel_core(sandbox, causes, cause)
    sandbox.faultline("import", core)
    for report in sandbox.show(core), sandbox.show():
        assert report["diagnosis"]["kind"] == kind and words in report["diagnosis"]["message"]


@pytest.mark.parametrize("make_core", [kernel_core, gdb_core])
@pytest.mark.parametrize("flags", [["-fuse-ld=lld"], ["-static"]])
def test_other_layouts_of_a_program(sandbox, scenarios, make_core, flags):
    program = build_program(sandbox.directory / "victim", "victim.c", *flags)
    report = sandbox.show(make_core(sandbox, program, "null"))
    assert_true_chain(report, scenarios["null"])
    assert module_named(report, "victim")["build_id"] == build_id(program)


def test_core_without_elf_headers_still_lists_its_modules(sandbox, victim):
    report = sandbox.show(kernel_core(sandbox, victim, "null", dump_filter="0x3"))
    assert crashed_thread(report)["frames"][0]["module"] == str(victim)


def test_rebuilt_program_is_not_used(sandbox, victim, scenarios):
    program = Path(shutil.copy(victim, sandbox.directory))
    core = gdb_core(sandbox, program, "null")
    program.write_bytes(victim.read_bytes().replace(bytes.fromhex(build_id(victim)), b"x" * 20))
    assert "fault" not in functions(crashed_thread(sandbox.show(core)))
    assert_true_chain(sandbox.show(core, "--symbols", victim), scenarios["null"])


def test_import_keeps_the_stacks_and_no_secrets(sandbox, threads_core):
    assert b"hush-" in threads_core.read_bytes()
    id = sandbox.faultline("import", threads_core).stdout.strip()
    [dump] = sandbox.dumps()
    assert [entry["id"] for entry in sandbox.list()] == [id]
    assert dump.stat().st_size < 64 * 1024
    assert not any(b"hush-" in file.read_bytes() for file in dump.parent.iterdir())
    assert stacks(sandbox.show(id)) == stacks(sandbox.show(threads_core))
    assert "Crash|SIGSEGV" in sandbox.run(BREAKPAD / "minidump_stackwalk", "-m", dump).stdout


@pytest.mark.parametrize("option, kept, dropped", [
    ("--environment", b"TOKEN=hush-environment\0", b"hush-argument"),
    ("--command-line", b"victim\0threads\0" + ARGUMENT.encode(), b"hush-environment"),
])
def test_import_keeps_what_is_asked_for(sandbox, threads_core, option, kept, dropped):
    sandbox.faultline("import", option, threads_core)
    [dump] = sandbox.dumps()
    assert kept in dump.read_bytes() and dropped not in dump.read_bytes()


def test_import_of_a_minidump_drops_its_secrets(sandbox, threads_core):
    sandbox.faultline("import", "--environment", "--command-line", "--dir=first", threads_core)
    [first] = (sandbox.directory / "first").rglob("*.dmp")
    sandbox.faultline("import", first)
    assert b"hush-" not in sandbox.dumps()[0].read_bytes()
    assert stacks(sandbox.show()) == stacks(sandbox.show(first))


def test_import_goes_on_after_a_bad_file_and_stores_each_core_once(sandbox, threads_core, victim):
    result = sandbox.faultline("import", threads_core, victim, threads_core, status=1)
    assert "not a core" in result.stderr and "already" in result.stderr
    assert len(sandbox.dumps()) == 1


def test_cut_off_core(sandbox, victim):
    core = kernel_core(sandbox, victim, "null")
    os.truncate(core, core.stat().st_size // 2)
    assert functions(crashed_thread(sandbox.show(core)))[0] == "fault"
    assert "cut off" in sandbox.faultline("show", core).stdout
    for size in [2000, 100, 10]:
        os.truncate(core, size // 2)
        [line] = sandbox.faultline("show", core, status=1).stderr.splitlines()
        assert "cut off" in line


def test_core_of_a_running_process_is_no_crash(sandbox):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          preexec_fn=allow_tracing) as process:
        process.stdin.write(b"x")
        process.stdout.read(1)
        sandbox.run("gdb", "-batch", "-nx", "-readnever", "-p", process.pid, "-ex=gcore core")
    report = sandbox.show("core")
    assert report["kind"] == "requested"
    assert [thread["stop_reason"] for thread in report["threads"]] == ["end-of-stack"]


def test_unknown_cpu_shows_its_signal_and_modules(sandbox):
    core = bytearray((IA64 / "chain.core").read_bytes())
    struct.pack_into("<H", core, 18, 0x7abc)
    (sandbox.directory / "core").write_bytes(core)
    sandbox.faultline("import", "core")
    for report in sandbox.show("core"), sandbox.show():
        assert report["signal"]["number"] == signal.SIGSEGV
        assert module_named(report, "chain")["build_id"] == build_id(IA64 / "chain")
        assert crashed_thread(report)["stop_reason"] == "unknown-cpu"


def test_itanium_register_stack(sandbox):
    lines = (IA64 / "expected.txt").read_text().splitlines()
    expected = [tuple(line.split()[1:3]) for line in lines if not line.startswith("#")]
    sandbox.faultline("import", "--symbols", IA64 / "chain", IA64 / "chain.core")
    for report in IA64 / "chain.core", "latest":
        thread = crashed_thread(sandbox.show(report, "--symbols", IA64 / "chain"))
        assert [(frame["function"], frame["pc"]) for frame in thread["frames"]] == expected
        assert {frame["trust"] for frame in thread["frames"][1:]} == {"register-stack"}
        assert thread["stop_reason"] == "end-of-stack"


def test_core_without_signal_details_says_so(sandbox):
    text = sandbox.faultline("show", IA64 / "chain.core").stdout
    assert "neither the signal's code" in text and "SI_USER" not in text
