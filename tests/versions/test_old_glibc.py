"""The handler on glibc 2.28. scripts/systems/old-glibc builds it and runs this."""

import os
import signal

import pytest

from corpus import NAMES, OWN_FUNCTIONS, list_scenarios
from harness import LINK_STATICALLY, PRELOAD, Sandbox, build_program, printed_frames

SYSROOT = os.environ["GLIBC_SYSROOT"]
BUILD_AGAINST = [f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64", "-ldl"]
RUN_ON = [f"-Wl,--dynamic-linker={SYSROOT}/lib64/ld-2.28.so", "-Wl,--disable-new-dtags",
          f"-Wl,-rpath,{SYSROOT}/lib64:{os.environ['LIBGCC_FOLDER']}"]
# Without a reporter, the others print no function names.
SCENARIOS = [name for name in NAMES
             if name not in ("ok", "chroot", "no-memory") and "stderr" not in name]


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    path = tmp_path_factory.mktemp("victim") / "victim"
    return build_program(path, "victim.c", "-DSYS_clone3=435",
                         "-fno-reorder-blocks-and-partition", *BUILD_AGAINST, *RUN_ON)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_crash_is_stored_and_printed(sandbox, victim, name):
    scenario = list_scenarios(victim)[name]
    result = sandbox.run(victim, name, env={"LD_PRELOAD": PRELOAD})
    assert result.returncode == -scenario.signal
    [dump] = sandbox.dumps()
    assert b"/libc-2.28.so" in dump.read_bytes()
    printed = [function for _, function, _ in printed_frames(result) if function in OWN_FUNCTIONS]
    assert printed[0] == scenario.frames[0]
    assert "recurse" in printed or printed == scenario.frames


@pytest.mark.parametrize("link", [RUN_ON, []], ids=["old-system", "this-system"])
def test_the_static_library_names_a_system_error(sandbox, link):
    source = sandbox.directory / "app.c"
    source.write_text("""
        #include <faultline/faultline.h>
        int main(void) { faultline_init(0); *(volatile int *)8 = 1; }""")
    app = build_program(sandbox.directory / "app", source, "-w", *LINK_STATICALLY, *BUILD_AGAINST,
                        "-lrt", *link)
    result = sandbox.run(*sandbox.own_var_tmp(), app, env={"FAULTLINE_DIR": "/dev/null/store"})
    assert result.returncode == -signal.SIGSEGV and "Not a directory" in result.stderr


def test_backtraces_find_modules_without_dl_find_object(sandbox):
    program = build_program(sandbox.directory / "backtraces", "backtraces.c", "-w",
                            *LINK_STATICALLY, *BUILD_AGAINST, "-lrt", *RUN_ON)
    libraries = [build_program(sandbox.directory / f"{size}.so", "backtraces.c", "-shared", "-fPIC",
                               f"-DLOCALS={size}", *BUILD_AGAINST) for size in (40, 60)]
    for scenario in "shapes", "signals", "threads", "wild", "reload":
        result = sandbox.run(program, scenario, *libraries, *libraries)
        assert (result.returncode, result.stderr) == (0, ""), scenario
