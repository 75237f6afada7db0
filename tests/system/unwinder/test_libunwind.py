"""The handler's own copy of libunwind: it walks, and the program cannot tell that it is there."""

import shutil

import pytest

from harness import PRELOAD, SOURCE, build_program, printed_frames, system_library

NAME = "libunwind-x86_64.so.8"
SYSTEM_COPY = system_library(NAME)


def trusts_in_process(sandbox, *command, env=None):
    """A library with no reporter beside it prints its own walk."""
    alone = sandbox.directory / "alone" / "lib"
    alone.mkdir(parents=True)
    result = sandbox.run(*command, env={"LD_PRELOAD": shutil.copy(PRELOAD, alone), **(env or {})})
    return [trust for _, _, trust in printed_frames(result)]


def test_the_walk_needs_nothing_on_the_heap(sandbox):
    program = build_program(sandbox.directory / "program", "hard_stacks.c")
    assert trusts_in_process(sandbox, program, "wiped_heap") == ["context"] + ["cfi"] * 6


def test_the_loader_binds_nothing_at_the_crash(sandbox, victim):
    def count_bindings(scenario):
        log = sandbox.crash(victim, scenario, env={"LD_DEBUG": "bindings", "LD_BIND_NOW": 1}).stderr
        return log.count("binding file")

    assert count_bindings("null") == count_bindings("ok") > 0


@pytest.mark.parametrize("name", ["liblzma.so.5", "libunwind.so.8", NAME])
def test_a_plugin_gets_the_library_that_it_brings(sandbox, name):
    folder = sandbox.directory
    (folder / "own.c").write_text("int own(void) { return 7; }\n")
    (folder / "plugin.c").write_text("int own(void); int call(void) { return own(); }\n")
    own = build_program(folder / name, folder / "own.c", "-shared", "-fPIC", f"-Wl,-soname,{name}")
    plugin = build_program(folder / "plugin.so", folder / "plugin.c", own, "-shared", "-fPIC",
                           "-Wl,-rpath,$ORIGIN")
    script = f"import ctypes; print(ctypes.CDLL('{plugin}').call())"
    assert sandbox.crash("/usr/bin/python3", "-Sc", script).stdout == "7\n"


DAMAGE = {
    "empty": lambda whole: b"",
    "cut short": lambda whole: whole[:len(whole) // 2],
    "a script": lambda whole: b"INPUT(libunwind.so)\n" * 100,
    "another CPU": lambda whole: whole[:18] + (183).to_bytes(2, "little") + whole[20:],
    "an unknown import": lambda whole: whole.replace(b"\0sigfillset\0", b"\0sigfullset\0"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_unusable_file_is_passed_over(sandbox, victim, damage):
    (sandbox.directory / NAME).write_bytes(DAMAGE[damage](SYSTEM_COPY.read_bytes()))
    env = {"LD_LIBRARY_PATH": f"/nowhere::{sandbox.directory}:"}
    maps = sandbox.crash("cat", "/proc/self/maps", env=env).stdout
    assert str(SYSTEM_COPY.resolve()) in maps and str(sandbox.directory) not in maps
    assert trusts_in_process(sandbox, victim, "null", env=env) == ["context"] + ["cfi"] * 7


def test_ld_library_path_comes_first(sandbox):
    copy = shutil.copy(SYSTEM_COPY, sandbox.directory / NAME)
    env = {"LD_LIBRARY_PATH": sandbox.directory}
    maps = sandbox.crash("cat", "/proc/self/maps", env=env).stdout
    assert str(copy) in maps and str(SYSTEM_COPY.resolve()) not in maps


@pytest.mark.parametrize("linking", [
    "-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-Wl,-z,now,-z,noseparate-code",
    "-Wl,-z,pack-relative-relocs", "-Wl,-z,max-page-size=65536"])
def test_each_linkers_library_is_relocated(sandbox, linking):
    library = build_program(sandbox.directory / "library.so", "private_copy.c", "-DLIBRARY",
                            "-shared", "-fPIC", linking)
    program = build_program(sandbox.directory / "program", "private_copy.c",
                            SOURCE / "unwinder/libunwind/private_copy.c")
    result = sandbox.run(program, library)
    assert (result.returncode, result.stdout) == (0, f"{400 + 3 + 10 + 20 + 30 + 40}\n")
