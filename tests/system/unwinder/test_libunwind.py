"""The handler's own copy of libunwind: it walks, and the program cannot tell that it is there."""

import shutil
import signal
from pathlib import Path

import pytest

from corpus import assert_true_chain, list_scenarios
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


# Its functions have libunwind's names, and claim success without doing anything.
IMPOSTOR = "".join(f"long _Ux86_64_{name}(void) {{ return {value}; }}\n" for name, value in {
    "create_addr_space": 8, "get_accessors": 0, "init_remote": 0, "reg_states_iterate": 0,
    "apply_reg_state": 0, "get_reg": 0, "dwarf_search_unwind_table": 0}.items())


@pytest.mark.parametrize("source, problem", [
    (IMPOSTOR, "failed the handler's self-test"),
    (IMPOSTOR.replace("return 0", "__builtin_abort()"), "failed to start"),
    (IMPOSTOR.replace("init_remote(void) {", "init_remote(void) { __builtin_abort();"),
     "failed the handler's self-test"),
    (IMPOSTOR.replace("get_reg", "get_rug"), "lacks a function")])
def test_a_library_that_does_not_work_is_not_used(sandbox, victim, source, problem):
    (sandbox.directory / "impostor.c").write_text(source)
    build_program(sandbox.directory / NAME, sandbox.directory / "impostor.c", "-shared", "-fPIC")
    env = {"LD_LIBRARY_PATH": sandbox.directory}
    assert trusts_in_process(sandbox, victim, "null", env=env)[:5] == \
        ["context"] + ["troll-valid"] * 4
    report = sandbox.only_report()
    assert_true_chain(report, list_scenarios(victim)["null"])
    assert f"libunwind {problem}" in report["omissions"][0]
    assert problem in sandbox.faultline("doctor", victim, env=env).stdout


def test_a_copy_that_ships_with_the_handler_is_used(sandbox):
    (sandbox.directory / "faultline").mkdir()
    copy = Path(shutil.copy(SYSTEM_COPY, sandbox.directory / "faultline" / NAME))
    env = {"LD_PRELOAD": shutil.copy(PRELOAD, sandbox.directory)}
    assert str(copy) in sandbox.run("cat", "/proc/self/maps", env=env).stdout
    copy.chmod(0o666)
    assert str(copy) not in sandbox.run("cat", "/proc/self/maps", env=env).stdout


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("loader") / "loader", "private_copy.c",
                         SOURCE / "unwinder/libunwind/private_copy.c",
                         SOURCE / "unwinder/libunwind/dynamic_section.c")


def load_and_call(sandbox, loader, flags, function="sum"):
    library = build_program(sandbox.directory / "library.so", "private_copy.c", "-DLIBRARY",
                            "-shared", "-fPIC", "-fno-stack-protector", *flags.split())
    result = sandbox.run(loader, library, function)
    return result.returncode, result.stdout.strip()


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-Wl,-z,now,-z,noseparate-code",
    "-Wl,-z,pack-relative-relocs", "-Wl,-z,max-page-size=65536"])
def test_each_linkers_library_is_relocated_and_constructed(sandbox, loader, flags):
    assert load_and_call(sandbox, loader, flags) == (0, f"{7000 + 400 + 3 + 10 + 20 + 30 + 40}")


@pytest.mark.parametrize("flags", ["-mtls-dialect=gnu", "-mtls-dialect=gnu2"])
def test_thread_local_storage_is_never_touched(sandbox, loader, flags):
    assert load_and_call(sandbox, loader, flags, "use_tls") == (0, "thread-local storage")


def test_relro_is_protected(sandbox, loader):
    assert load_and_call(sandbox, loader, "-Wl,-z,relro", "write_relro") == (-signal.SIGSEGV, "")


@pytest.mark.parametrize("flags, problem", [
    ("-ftls-model=initial-exec", "unsupported type of relocation"),
    ("-DIFUNC=static", "unsupported type of relocation"),
    ("-DIFUNC=", "unsupported kind of symbol"),
    ("-DTEXT_RELOCATION -Wl,-z,notext", "unsupported entry in its dynamic section"),
    ("-Wl,--auxiliary=libm.so.6", "unsupported entry in its dynamic section"),
    ("-Wl,--default-symver", "defines symbol versions"),
    ("-Wl,--hash-style=sysv", "no GNU hash table"),
    ("-Wl,-z,execstack", "executable stack"),
    ("-Dimported=unknown", "does not provide")])
def test_what_is_not_implemented_is_refused(sandbox, loader, flags, problem):
    status, output = load_and_call(sandbox, loader, flags)
    assert status == 1 and problem in output
