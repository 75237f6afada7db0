"""`faultline show`, and the trace that the reporter prints."""

import json
import os
import pty
import re
import shutil
import struct
import subprocess

import pytest

from harness import BUILD, FAULTLINE, PROGRAMS, SOURCE, build_program, crashed_thread, functions
from reading import CAUSES_FLAGS, stored_crash


def text(sandbox, *arguments):
    return sandbox.faultline("show", *arguments).stdout


def on_terminal(sandbox, *arguments, **environment):
    ours, theirs = pty.openpty()
    output = b""
    with subprocess.Popen([FAULTLINE, *arguments], stdout=theirs, stderr=theirs,
                          env=sandbox.environment_with(environment)):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # how a terminal says that the other side has closed
            os.close(ours)
    return output.decode()


def test_json_has_its_fixed_fields(sandbox, victim):
    dump = stored_crash(sandbox, victim, "null")
    report = sandbox.show()
    assert (report["json_version"], report["id"], report["cpu"]) == (1, dump.stem, "x86_64")
    assert report["signal"].items() >= {"number": 11, "name": "SIGSEGV", "address": "0x0"}.items()
    thread = crashed_thread(report)
    assert thread["stop_reason"] == "end-of-stack"
    assert functions(thread)[:5] == ["fault", "do_null", "middle", "outer", "main"]
    top = thread["frames"][0]
    [module] = [module for module in report["modules"] if module["executable"]]
    assert (top["module"], top["trust"], top["inlined"]) == (str(victim), "context", False)
    assert int(top["pc"], 16) == int(module["start"], 16) + int(top["offset"], 16)
    assert "*null_pointer = 1;" in open(top["file"]).readlines()[top["line"] - 1]


def test_the_fault_comes_with_its_source_lines(sandbox, causes):
    stderr = sandbox.crash(causes, "null_read").stderr
    assert re.search(r">\s+\d+ \|.*the faulting line", stderr)
    assert "FRAME void null_read" not in stderr
    assert "FRAME void null_read" in text(sandbox, "latest")


def test_the_last_line_says_how_to_see_the_report(sandbox, victim):
    last = sandbox.crash(victim, "threads", 3).stderr.splitlines()[-1]
    [dump] = sandbox.dumps()
    assert last == (f"Saved as {dump.stem[:8]}. "
                    f"See all 3 threads with: faultline show {dump} --threads")
    last = sandbox.crash(victim, "null", env={"FAULTLINE_DIR": None}).stderr.splitlines()[-1]
    sandbox.faultline(*last.split("faultline ")[1].split(), env={"FAULTLINE_DIR": None})
    assert "/" not in last


def test_the_reporter_without_a_store(sandbox, victim):
    dump = stored_crash(sandbox, victim, "null")
    kept = dump.rename(sandbox.directory / "kept.dmp")
    shutil.rmtree(sandbox.store)
    start = f"exec {BUILD}/libexec/faultline/faultline-reporter 3<{kept} 4>done"
    result = sandbox.run("sh", "-c", f"{start} --print")
    assert "do_null" in result.stderr and "not saved" in result.stderr.splitlines()[-1]
    assert (sandbox.directory / "done").stat().st_size == 1
    sandbox.run("sh", "-c", f"{start} --path {dump}")
    assert not sandbox.store.exists()


def test_recursion_is_folded_in_text_alone(sandbox, victim, causes):
    sandbox.crash(victim, "deep", 1000)
    assert functions(crashed_thread(sandbox.show())).count("recurse") == 1001
    assert "#2 repeats 999 more times" in text(sandbox)
    sandbox.crash(causes, "cycle")
    shown = text(sandbox)
    assert len(shown.splitlines()) < 60 and re.search(r"#\d+ +main ", shown)
    thread = crashed_thread(sandbox.show())
    assert f"{thread['omitted_frames']['count']} frames were not kept" in shown
    assert "main" in functions(thread)


def test_identical_threads_take_one_entry(sandbox, victim):
    sandbox.crash(victim, "threads", 101)
    assert "idler" not in text(sandbox)
    shown = text(sandbox, "--threads")
    assert "100 threads with the same stack" in shown
    assert shown.count("idler") == 1


def test_doubtful_and_generated_frames_are_marked(sandbox, victim):
    sandbox.crash(victim, "jit")
    assert re.search(r"<jit code> +0x.*\n.*do_jit.*by trolling", text(sandbox))


def test_an_overwritten_return_address_is_named(sandbox):
    shown = text(sandbox, SOURCE / "tests" / "fuzz" / "corpus" / "analysis" / "overflow")
    assert "#1 (shop::buy()) was overwritten: expected 0x400121, found 0x4141" in shown


def test_colour_is_for_terminals(sandbox, victim):
    sandbox.crash(victim, "abort")
    coloured = on_terminal(sandbox, "show")
    assert "\033[2mraise" in coloured and "\033[1mdo_abort" in coloured
    assert "\033" not in on_terminal(sandbox, "show", NO_COLOR="1") + text(sandbox)


def test_text_from_a_crash_stays_text(sandbox, causes):
    program = shutil.copy(causes, sandbox.directory / "bad\033[1m\udcfe")
    _, stderr = sandbox.crash(program, "hostile_text").stderr.split("\n", 1)  # after glibc's line
    encoded = sandbox.faultline("show", "--json", "--full").stdout
    lists = [sandbox.faultline("list", *flags).stdout for flags in ([], ["--json"], ["--group"])]
    for output in stderr, text(sandbox, "--full"), encoded, *lists:
        assert output.replace("\n", "").isprintable()
    assert crashed_thread(json.loads(encoded))["name"] == "\033[2J\\xff\x9b\n\\x7fé"


def test_full_view(sandbox, victim):
    stderr = sandbox.crash(victim, "deep", 2).stderr
    shown = text(sandbox, "--full")
    for part in "argc =", "Registers", "Instructions", "Modules", "Memory map", "[stack]":
        assert part in shown and part not in stderr + text(sandbox)
    report = sandbox.show("latest", "--full")
    thread = crashed_thread(report)
    registers = {register["name"]: register["value"] for register in thread["registers"]}
    [current] = [code for code in thread["instructions"] if code["current"]]
    assert registers["rip"] == current["address"] == thread["frames"][0]["pc"]
    assert any(mapping["path"] == "[stack]" for mapping in report["memory_map"])


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_report_outlives_its_build(sandbox, build_id):
    source = sandbox.directory / "app.c"
    shutil.copy(PROGRAMS / "causes.c", source)
    flags = ["-O0", *CAUSES_FLAGS, f"-Wl,--build-id={build_id}"]
    program = build_program(sandbox.directory / "app", source, *flags)
    dump = stored_crash(sandbox, program, "null_read", env={"FAULTLINE_PRINT": 0})
    before, contents = crashed_thread(sandbox.show())["frames"], dump.read_bytes()
    source.write_text("int pad(void) { return 1; }\n" + source.read_text())
    build_program(program, source, *flags)

    del before[0]["source"]
    assert crashed_thread(sandbox.show())["frames"] == before
    assert "changed since the crash" in text(sandbox)
    dump.with_suffix(".resolved").unlink()
    assert crashed_thread(sandbox.show())["frames"][0]["function"] is None
    assert dump.read_bytes() == contents


def test_a_source_file_edited_after_the_build_is_flagged(sandbox):
    source = sandbox.directory / "app.c"
    source.write_text("int main(void) { __builtin_trap(); }")
    program = build_program(sandbox.directory / "app", source)
    os.utime(program, (1, 1))
    assert "newer than the program" in sandbox.crash(program).stderr


def test_an_unknown_cpu_still_has_its_stored_frames(sandbox, victim):
    dump = bytearray(stored_crash(sandbox, victim, "null").read_bytes())
    count, directory = struct.unpack_from("<II", dump, 8)
    streams = struct.iter_unpack("<III", dump[directory:directory + 12 * count])
    [system_info] = [offset for kind, _, offset in streams if kind == 7]
    struct.pack_into("<H", dump, system_info, 0x7777)
    (sandbox.directory / "odd.dmp").write_bytes(dump)
    shown = text(sandbox, "odd.dmp", "--full")
    assert "Unknown CPU" in shown and "do_null" in shown and "Registers" not in shown


def test_a_killed_run_is_no_crash(sandbox):
    for command in "kill -9 $$", "true":
        sandbox.crash("/bin/bash", "-c", command, env={"FAULTLINE_RUN_FILE": 1})
    report = sandbox.show()
    assert (report["kind"], report["signal"], report["threads"]) == ("no-shutdown", None, [])
    assert "ended without shutdown" in text(sandbox)
    assert sandbox.list()[0]["cause"] == "no-shutdown"


def test_symbols_that_arrive_later_are_kept(sandbox, victim):
    program = sandbox.directory / "stripped"
    subprocess.run(["strip", "-o", program, victim], check=True)
    stored_crash(sandbox, program, "null")
    [module] = [module for module in sandbox.show()["modules"] if module["executable"]]
    assert module["build_id"] in module["missing_symbols"]
    assert f"look for build id {module['build_id']}" in text(sandbox)
    sandbox.show("latest", "--symbols", victim)
    shutil.rmtree(sandbox.directory / ".cache", ignore_errors=True)
    assert functions(crashed_thread(sandbox.show()))[0] == "fault"
    assert sandbox.list()[0]["top_frame"] == "fault"


def test_damaged_resolved_frames_are_made_again(sandbox, victim):
    resolved = stored_crash(sandbox, victim, "null").with_suffix(".resolved")
    whole = resolved.read_bytes()
    for damaged in b"", whole[:len(whole) // 2], bytes(reversed(whole)):
        resolved.write_bytes(damaged)
        assert functions(crashed_thread(sandbox.show()))[0] == "fault"
        assert resolved.read_bytes() == whole


def test_a_damaged_dump_shows_what_it_can(sandbox, victim):
    whole = stored_crash(sandbox, victim, "threads", 4).read_bytes()
    cut = sandbox.directory / "cut.dmp"
    cut.write_bytes(whole[:-200])
    report = sandbox.show(cut)
    assert report["signal"]["name"] == "SIGSEGV" and report["damage"]
    assert f"Damaged: {report['damage'][0]}" in text(sandbox, cut)
    assert list(sandbox.directory.glob("cut.*")) == [cut]


def test_a_bundle_needs_no_binaries(sandbox, victim):
    program = shutil.copy(victim, sandbox.directory / "app")
    stored_crash(sandbox, program, "null")
    sandbox.faultline("pack", "latest", "-o", "report.zip")
    os.unlink(program)
    report = json.loads(sandbox.faultline("show", "--json", "report.zip",
                                          env={"HOME": sandbox.directory / "other"}).stdout)
    assert functions(crashed_thread(report))[:2] == ["fault", "do_null"]


@pytest.mark.parametrize("operand", ["latest", "0123", "/dev/null", "/", PROGRAMS / "victim.c"])
def test_what_is_no_report_gets_one_line(sandbox, operand):
    result = sandbox.faultline("show", operand, status=1)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1


def test_full_says_why_a_rebuilt_program_has_no_variables(sandbox, victim, causes):
    program = shutil.copy(victim, sandbox.directory)
    stored_crash(sandbox, program, "null")
    assert "another build" not in sandbox.faultline("show", "--full").stdout
    shutil.copy(causes, program)
    assert "another build" not in sandbox.faultline("show").stdout
    assert "replaced by another build" in sandbox.faultline("show", "--full").stdout
    assert "replaced by another build" in sandbox.faultline("show", "--full", "--json").stdout
