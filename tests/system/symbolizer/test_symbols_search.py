"""Finding debug files wherever they are, and never the wrong ones."""

import lzma
import os
import re
import shutil
import sys
from pathlib import Path

import harness
import pytest
from harness import FAULTLINE, build_program
from symbols_support import (as_input, build_id, build_sample, code_addresses, has_full_information,
                             names, split_debug, symbol_address, symbolize, tool)


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    for name, flags in {"app": ["-rdynamic"], "other": ["-O1"], "bare": ["-Wl,--build-id=none"],
                        "other-bare": ["-O1", "-Wl,--build-id=none"]}.items():
        build_sample(folder / name, *flags)
    return folder


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


@pytest.fixture
def app(builds, tmp_path):
    return copy(builds / "app", tmp_path / "bin" / "app")


def look_up(sandbox, program, *options, **settings):
    return symbolize(sandbox, program, code_addresses(program), *options, **settings)


def is_complete(sandbox, program, *options, **settings):
    chains, notes = look_up(sandbox, program, *options, **settings)
    return has_full_information(chains) and notes == ""


def frame_in_audit(program, path):
    offset = symbol_address(program, "audit")
    return f"#0 0x1 {path}+{offset:#x} (build id {build_id(program)}) [context]"


def in_id_folder(root, program):
    return root / ".build-id" / build_id(program)[:2] / f"{build_id(program)[2:]}.debug"


@pytest.mark.parametrize("build", ["app", "bare"])
@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug"])
def test_debug_link(sandbox, builds, tmp_path, build, place):
    program = copy(builds / build, tmp_path / "bin" / "app")
    debug = split_debug(program, program.parent / place)
    tool("objcopy", f"--add-gnu-debuglink={debug}", program)
    (tmp_path / "link").symlink_to(program)
    assert is_complete(sandbox, program) and is_complete(sandbox, tmp_path / "link")
    copy(builds / {"app": "other", "bare": "other-bare"}[build], debug)
    assert "settle" not in names(look_up(sandbox, program)[0])


@pytest.mark.parametrize("folder", ["usr/lib64", "lib/aarch64-linux-gnu", "usr/local/lib"])
def test_library_without_a_folder_is_sought_in_the_usual_ones(sandbox, builds, tmp_path, folder):
    def resolve():
        frame = frame_in_audit(builds / "app", "libapp.so.1")
        return sandbox.faultline("symbolize", "--sysroot", tmp_path / "root", input=frame).stdout

    copy(builds / "other", tmp_path / "root/usr/lib/libapp.so.1")
    assert " audit at " not in resolve()
    copy(builds / "app", tmp_path / "root" / folder / "libapp.so.1")
    assert " audit at " in resolve()


def test_folders_are_searched_to_any_depth(sandbox, builds, tmp_path, app):
    folder = tmp_path / "symbols"
    debug = split_debug(app, folder / "a" / "b" / "unrelated name")
    copy(builds / "other", folder / "app")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe")
    assert is_complete(sandbox, app, "--symbols", folder)
    assert is_complete(sandbox, app, "--symbols", debug)


def test_sysroot(sandbox, tmp_path, app):
    root = tmp_path / "root"
    frame = frame_in_audit(app, "/opt/app")
    copy(app, root / "opt" / "app")
    assert " audit at " in sandbox.faultline("symbolize", "--sysroot", root, input=frame).stdout
    split_debug(app, in_id_folder(root / "usr/lib/debug", app))
    assert is_complete(sandbox, app, "--sysroot", root)


def test_a_wrong_build_id_is_never_used(sandbox, builds, tmp_path, app):
    frame = frame_in_audit(app, app)
    copy(builds / "other", in_id_folder(tmp_path / "symbols", app))
    copy(builds / "other", app)
    result = sandbox.faultline("symbolize", "--symbols", tmp_path / "symbols", input=frame)
    assert result.stdout == frame
    assert f"another build; look for build id {build_id(builds / 'app')}" in result.stderr


def test_without_a_build_id_files_must_look_alike(sandbox, builds, tmp_path):
    program = copy(builds / "bare", tmp_path / "app")
    debug = split_debug(program, tmp_path / "any name")
    assert is_complete(sandbox, program, "--symbols", debug)
    wrong = copy(builds / "other-bare", tmp_path / "symbols" / "app")
    assert names(look_up(sandbox, program, "--symbols", wrong)[0]) == {"??"}


def test_symbol_tables_alone(sandbox, app):
    tool("strip", "--strip-debug", app)
    chains, notes = look_up(sandbox, app)
    assert "audit" in names(chains) and any("close_books" in name for name in names(chains))
    assert f"look for build id {build_id(app)}" in notes
    tool("strip", app)
    exported = names(look_up(sandbox, app)[0])
    assert "audit" in exported and not any("close_books" in name for name in exported)


def test_mini_debug_info(sandbox, tmp_path, app):
    mini = split_debug(app, tmp_path / "mini")
    tool("objcopy", "--strip-debug", "--strip-symbol=audit", mini)
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    tool("objcopy", f"--add-section=.gnu_debugdata={mini}", app)
    found = names(look_up(sandbox, app)[0])
    assert "audit" in found and any("close_books" in name for name in found)


@pytest.mark.parametrize("form", [[], ["--dwarf-5"]], ids=str)
def test_dwz(sandbox, tmp_path, app, form):
    expected = look_up(sandbox, app)
    shared = tmp_path / "shared.debug"
    tool("dwz", *form, "-m", shared, "-r", app, copy(app, tmp_path / "twin"))
    assert look_up(sandbox, app) == expected
    hidden = shared.rename(tmp_path / "hidden")
    chains, notes = look_up(sandbox, app)
    assert "shared.debug was not found; look for build id" in notes and "audit" in names(chains)
    assert [len(chain) for chain in chains] == [len(chain) for chain in expected[0]]
    assert look_up(sandbox, app, "--symbols", hidden) == expected


def test_a_dwz_file_of_nothing_but_strings(sandbox, tmp_path, app):
    (tmp_path / "names.c").write_text("char post, settle, audit;")
    tool("gcc", "-g", "-shared", "-o", tmp_path / "names.so", tmp_path / "names.c")
    tool("dwz", "-m", tmp_path / "shared.debug", app, tmp_path / "names.so")
    assert ".debug_info" not in tool("readelf", "-SW", tmp_path / "shared.debug")
    assert is_complete(sandbox, app)


def test_damaged_sections_are_reported(sandbox, app):
    tool("objcopy", "--compress-debug-sections=zlib", app)
    [line] = [line for line in tool("readelf", "-SW", app).splitlines() if ".debug_info" in line]
    with open(app, "r+b") as file:
        file.seek(int(line.partition("PROGBITS")[2].split()[1], 16) + 40)
        file.write(bytes(40))
    chains, notes = look_up(sandbox, app)
    assert "damaged" in notes and "audit" in names(chains)


def test_a_failure_of_libdw_is_not_called_damage(sandbox, tmp_path, app):
    source = tmp_path / "refuse.c"
    source.write_text("void *dwarf_begin_elf(void) { return 0; }\n")
    library = build_program(tmp_path / "refuse.so", source, "-shared", "-fPIC")
    chains, notes = symbolize(sandbox, app, code_addresses(app), env={"LD_PRELOAD": library})
    assert re.search(rf"libdw 0\.\d+ cannot read all of {app}", notes) and "damaged" not in notes
    assert "audit" in names(chains)
    assert has_full_information(symbolize(sandbox, app, code_addresses(app))[0])


def test_debuginfod(sandbox, tmp_path, app):
    split_debug(app, tmp_path / "served" / "app.debug")
    # The server listens on every address, so it gets a network of its own.
    result = sandbox.run("unshare", "--map-root-user", "--net", sys.executable,
                         Path(__file__).with_name("with_debuginfod.py"), tmp_path / "served",
                         build_id(app), FAULTLINE, "symbolize", "-e", app,
                         input=as_input(code_addresses(app)),
                         env={"PYTHONPATH": Path(harness.__file__).parent})
    assert result.returncode == 0, result.stderr
    assert "settle\n" in result.stdout and "Downloading symbols for app" in result.stderr


def test_a_dead_debuginfod_server_is_named(sandbox, app):
    tool("strip", app)
    result = sandbox.run("unshare", "--map-root-user", "--net", FAULTLINE, "symbolize", "-e", app,
                         "audit+0x0", env={"DEBUGINFOD_URLS": "http://127.0.0.1:8002"})
    assert result.stdout.startswith("audit\n") and result.stderr.count("Cannot download") == 1


def test_better_files_replace_cached_answers(sandbox, builds, tmp_path, app):
    """All three files have one build id."""
    debug = in_id_folder(tmp_path / "symbols", app)
    copy(builds / "app", debug)
    tool("strip", app)
    tool("objcopy", "--remove-section=.debug_str", debug)
    assert not is_complete(sandbox, app, "--symbols", tmp_path / "symbols")
    assert list(sandbox.directory.glob(".cache/faultline/*.answers"))
    debug.write_bytes((builds / "app").read_bytes())
    assert is_complete(sandbox, app, "--symbols", tmp_path / "symbols")
