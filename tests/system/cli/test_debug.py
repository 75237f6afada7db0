"""`faultline debug`, with the real LLDB."""

import shutil

import pytest

from harness import build_program

BATCH = ["--", "--batch", "--no-lldbinit", "-o", "frame select 1", "-o", "frame variable wide"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("debug") / "variables", "variables.c", "-O0")


def assert_opened(result):
    assert "variables.c:" in result.stdout and "`main" in result.stdout
    assert "wide = -35000000000" in result.stdout


def test_opens_the_stack_and_its_variables(sandbox, program):
    sandbox.crash(program)
    assert_opened(sandbox.faultline("debug", "latest", *BATCH))


def test_opens_a_bundle_whose_program_has_moved_and_is_stripped(sandbox, program):
    kept = sandbox.directory / "kept files"
    kept.mkdir()
    sandbox.run("objcopy", "--only-keep-debug", program, kept / "app.debug", check=True)
    sandbox.run("strip", program, "-o", "app", check=True)
    sandbox.crash("./app")
    sandbox.faultline("pack", "latest", "-o", "crash.zip")
    shutil.move(sandbox.directory / "app", kept / "app")
    assert_opened(sandbox.faultline("debug", "--symbols", kept, "crash.zip", *BATCH))


def test_paths_stay_text(sandbox, program):
    folder = sandbox.directory / "a \"b\" `1+1` \\ '\nversion\n"
    folder.mkdir()
    sandbox.run("objcopy", "--only-keep-debug", program, folder / "app.debug", check=True)
    sandbox.run("strip", program, "-o", folder / "app", check=True)
    sandbox.crash(folder / "app")
    dump = shutil.copy(sandbox.dumps()[0], folder / "-crash.dmp")
    result = sandbox.faultline("debug", "--symbols", folder, dump, *BATCH)
    assert_opened(result)
    assert "lldb version" not in result.stdout


def test_takes_lldb_or_else_the_newest_version(sandbox, program):
    sandbox.crash(program)
    folder = sandbox.directory / "bin"
    folder.mkdir()
    refusal = sandbox.faultline("debug", "latest", env={"PATH": folder}, status=1).stderr
    assert "install LLDB" in refusal and refusal.count("\n") == 1
    for status, name in enumerate(["lldb-14", "lldb-21", "lldb"], 10):
        (folder / name).write_text(f"#!/bin/sh\nexit {status}\n")
        (folder / name).chmod(0o755)
        sandbox.faultline("debug", "latest", env={"PATH": folder}, status=status)
    sandbox.faultline("debug", "--lldb", "lldb-14", "latest", env={"PATH": folder}, status=10)


def test_refuses_what_is_no_report(sandbox, program):
    for operand in ("latest", program):
        assert sandbox.faultline("debug", operand, status=1).stderr.count("\n") == 1
