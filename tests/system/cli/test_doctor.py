"""`faultline doctor`."""

import re

import pytest

from harness import FAULTLINE, LINK_FAULTLINE, build_program, system_library

PLAIN = '#include <stdio.h>\nint main(void) { return !fopen("ran", "w"); }\n'
LINKED = "#include <faultline/faultline.h>\nint main(void) { faultline_init(0); }\n"
OVERFLOW = """#include <pthread.h>
int start(void);
static void *recurse(void *outer) { return *(void *volatile *)recurse(&outer); }
int main(void) { pthread_t t; start(); pthread_create(&t, 0, recurse, 0); pthread_join(t, 0); }
"""


def build(sandbox, *flags, source=PLAIN, name="app"):
    (sandbox.directory / "app.c").write_text(source)
    return build_program(sandbox.directory / name, sandbox.directory / "app.c", *flags)


def examine(sandbox, *arguments, problems=(), **options):
    output = sandbox.faultline("doctor", *arguments, status=int(bool(problems)), **options).stdout
    assert re.findall(r"^problem +(.{10})", output, re.M) == [f"{topic:10}" for topic in problems]
    assert not (sandbox.directory / "ran").exists() and not sandbox.store.exists()
    return output


def test_a_healthy_program(sandbox):
    output = examine(sandbox, build(sandbox, *LINK_FAULTLINE, source=LINKED))
    assert "linked with Faultline" in output and output.endswith("will be readable.\n")
    assert "faultline run" in examine(sandbox, build(sandbox))


@pytest.mark.parametrize("flags, topic, advice", [
    ("-g0", "symbols", "-g"),
    ("-s", "symbols", "do not strip"),
    ("-Wl,--build-id=none", "build id", "--build-id"),
    ("-static", "handler", "-lfaultline"),
    ("-static-pie", "handler", "-lfaultline"),
])
def test_names_the_problem_and_its_cure(sandbox, flags, topic, advice):
    assert advice in examine(sandbox, build(sandbox, *flags.split()), problems=[topic])


def test_missing_unwind_tables(sandbox):
    program = build(sandbox, "-fno-asynchronous-unwind-tables")
    assert "debug information alone" in examine(sandbox, program)
    sandbox.run("objcopy", "--remove-section=.debug_frame", program, check=True)
    assert "-fasynchronous-unwind-tables" in examine(sandbox, program, problems=["unwinding"])


def test_a_set_uid_program_cannot_be_preloaded(sandbox):
    build(sandbox).chmod(0o4755)
    assert "set-uid" in examine(sandbox, "app", problems=["handler"])


def test_finds_a_separate_debug_file(sandbox):
    (sandbox.directory / "kept").mkdir()
    sandbox.run("objcopy", "--only-keep-debug", build(sandbox), "kept/app.debug", check=True)
    sandbox.run("strip", "app", check=True)
    assert "kept/app.debug" in examine(sandbox, "--symbols", "kept", "app")


def test_a_missing_dwo_file(sandbox):
    program = build(sandbox, "-gsplit-dwarf")
    examine(sandbox, program)
    next(sandbox.directory.glob("*.dwo")).unlink()
    assert ".dwo" in examine(sandbox, program, problems=["symbols"])


def test_libraries(sandbox):
    library = build(sandbox, "-g0", "-shared", "-fPIC", source="int part;", name="libpart.so")
    program = build(sandbox, "-Wl,--no-as-needed", f"-L{library.parent}", "-lpart")
    assert "libpart.so was not found" in examine(sandbox, program, problems=["libraries"])
    output = examine(sandbox, program, env={"LD_LIBRARY_PATH": library.parent})
    assert "no debug information for libpart.so" in output


def test_a_script_stands_for_its_interpreter_found_in_path(sandbox):
    program = build(sandbox, name="in\033[2Jterpreter")
    (sandbox.directory / "tools").mkdir()
    script = sandbox.directory / "tools" / "script"
    script.write_text(f"#!/usr/bin/env -S {program} --flag\r\n")
    script.chmod(0o755)
    assert r"in\x1b[2Jterpreter" in examine(sandbox, "script", env={"PATH": script.parent})


def test_a_store_that_cannot_be_written(sandbox):
    program = build(sandbox)
    examine(sandbox, program, env={"FAULTLINE_DIR": program / "store"}, problems=["store"])


def test_faultline_as_an_indirect_dependency(sandbox):
    library = build(sandbox, "-shared", "-fPIC", *LINK_FAULTLINE, name="libstart.so",
                    source=LINKED.replace("main", "start"))
    output = examine(sandbox, build(sandbox, library, source=OVERFLOW), problems=["handler"])
    advised = re.search(r"-Wl,--no-as-needed -lfaultline", output)[0].split()
    program = build(sandbox, library, *LINK_FAULTLINE[:-1], *advised, source=OVERFLOW)
    assert "linked with Faultline" in examine(sandbox, program)
    assert "stack overflow" in sandbox.run(program).stderr.lower()


def test_a_missing_libunwind(sandbox):
    program = build(sandbox)
    note = re.compile("^note +libunwind", re.M)
    assert not note.search(examine(sandbox, program))
    library = system_library("libunwind-x86_64.so.8")
    hiding = sandbox.own_var_tmp(f"mount --bind /dev/null {library}")
    assert note.search(sandbox.run(*hiding, FAULTLINE, "doctor", program).stdout)


def test_refuses_what_is_no_program(sandbox):
    for operand in (build(sandbox, "-c"), "app.c", "absent", "."):
        result = sandbox.faultline("doctor", operand, status=1)
        assert result.stdout == "" and result.stderr.count("\n") == 1
