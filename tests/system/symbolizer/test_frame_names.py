"""Frames get the right names and lines in unusual programs, and say what is uncertain."""

import re
import shutil
import struct

import pytest
from harness import PROGRAMS, build_program, crashed_thread, wait_until
from symbols_support import (build_sample, code_addresses, names, symbol_address, symbolize, tool)

SOURCE = PROGRAMS / "symbolizer" / "uncertain_frames.c"


def line_of(comment):
    lines = SOURCE.read_text().splitlines()
    [number] = [i + 1 for i, line in enumerate(lines) if f"/* {comment} */" in line]
    return number


def crash(sandbox, *command, **options):
    """The trace and the top frame, once the reporter has saved it."""
    trace = sandbox.crash(*command, **options).stderr
    wait_until(lambda: list(sandbox.store.rglob("*.resolved")))
    return trace, top_frame(sandbox)


def top_frame(sandbox, *options):
    return crashed_thread(sandbox.show("latest", *options))["frames"][0]


@pytest.mark.parametrize("linker", ["lld", "gold"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_folded_function_has_its_own_line_and_a_note(sandbox, compiler, linker):
    program = build_program(sandbox.directory / "app", SOURCE, "-O1", "-ffunction-sections",
                            f"-fuse-ld={linker}", "-Wl,--icf=all", compiler=compiler)
    assert symbol_address(program, "user_age") == symbol_address(program, "order_total")
    trace, frame = crash(sandbox, program, "order")
    assert frame["line"] == line_of(f"in {frame['function']}") and frame["folded"]
    assert trace.count("or an identical function") == 1
    program.unlink()
    assert top_frame(sandbox) == frame


@pytest.mark.parametrize("linker", ["lld", "gold"])
@pytest.mark.parametrize("language, debug", [("c", "-g"), ("c++", "-g"), ("c", "-g0")])
def test_functions_of_different_files_are_noted_as_folded(sandbox, language, debug, linker):
    sources = {
        "order": "int order_total(int *p) { return p[1] * 3; }",
        "user": "int user_age(int *p) { return p[1] * 3; }",
        "main": "int order_total(int *), user_age(int *);\n"
                "int main(int c, char **v) { return (c > 1 ? order_total(0) : user_age(0)) + 1; }"}
    for name, text in sources.items():
        (sandbox.directory / name).write_text(text)
    program = sandbox.directory / "app"
    tool("gcc", debug, "-O1", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all", "-x",
         language, *(sandbox.directory / name for name in sources), "-o", program)
    trace, frame = crash(sandbox, program)
    assert frame["folded"] and trace.count("or an identical function") == 1


def test_aliases_are_not_noted_as_folded(sandbox):
    source = sandbox.directory / "aliases.cc"
    source.write_text("""
        struct Order { Order(int *p); int total; };
        Order::Order(int *p) : total(*p) {}
        extern "C" int place(int *p) { return Order(p).total; }
        extern "C" int submit(int *) __attribute__((weak, alias("place")));
        extern "C" int __place(int *) __attribute__((alias("place")));
        int main() { return submit(nullptr); }""")
    tool("g++", "-g", "-fuse-ld=lld", source, "-o", sandbox.directory / "app")
    trace, frame = crash(sandbox, sandbox.directory / "app")
    assert frame["function"] == "Order::Order(int*)" and " place " in trace
    assert "identical" not in trace


def test_code_without_a_line_gets_one_nearby(sandbox):
    program = build_program(sandbox.directory / "app", SOURCE, compiler="clang")
    trace, frame = crash(sandbox, program)
    assert (frame["function"], frame["file"], frame["line"]) == ("pick", str(SOURCE), None)
    assert line_of("start of pick") <= frame["near_line"] <= line_of("end of pick")
    assert f"uncertain_frames.c:{frame['near_line']}  approximate line" in trace
    assert "folded" not in frame and "unverified" not in frame


def test_a_file_that_is_matched_by_name_is_unverified(sandbox):
    program = build_program(sandbox.directory / "app", SOURCE, "-Wl,--build-id=none")
    trace, frame = crash(sandbox, program, "order")
    assert "unverified" not in trace and "unverified" not in frame

    next(sandbox.store.rglob("*.resolved")).unlink()
    (symbols := sandbox.directory / "symbols").mkdir()
    shutil.move(program, symbols)
    text = sandbox.faultline("show", "--symbols", symbols).stdout
    assert re.search(r"#0 .*uncertain_frames.c:\d+  unverified\n", text)
    assert f"{symbols}/app was matched by name alone" in text
    assert top_frame(sandbox, "--symbols", symbols)["unverified"]


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
@pytest.mark.parametrize("form", ["no section headers", "as it is loaded"])
def test_a_dynamic_segment_gives_names(sandbox, tmp_path, hash_style, form):
    library = build_sample(tmp_path / "lib.so", "-shared", "-fPIC",
                           f"-Wl,--hash-style={hash_style}")
    addresses = code_addresses(library)
    tool("strip", library)
    expected, _ = symbolize(sandbox, library, addresses)
    data = bytearray(library.read_bytes())
    if form == "no section headers":
        struct.pack_into("Q", data, 40, 0)
        struct.pack_into("HH", data, 60, 0, 0)
    else:
        del data[struct.unpack_from("Q", data, 40)[0]:]
    library.write_bytes(data)
    assert symbolize(sandbox, library, addresses)[0] == expected
    assert {"main", "audit"} <= names(expected)


@pytest.mark.parametrize("prints", [1, 0])
def test_a_library_in_a_memory_file_has_lines(sandbox, prints):
    host = build_program(sandbox.directory / "host", "memfd_host.c")
    other = build_sample(sandbox.directory / "other.so", "-shared", "-fPIC")
    library = build_program(sandbox.directory / "plugin.so", SOURCE, "-O1", "-shared", "-fPIC")
    _, frame = crash(sandbox, host, other, library, env={"FAULTLINE_PRINT": prints})
    assert (frame["function"], frame["line"]) == ("order_total", line_of("in order_total"))


def test_a_program_that_is_started_through_the_loader_keeps_its_name(sandbox):
    program = build_program(sandbox.directory / "app", SOURCE)
    loader = re.search(r"interpreter: (.*)\]", tool("readelf", "-l", program))[1]
    trace, _ = crash(sandbox, loader, "./app", "order")
    assert trace.startswith("app crashed") and sandbox.list()[0]["product"] == "app"
    sandbox.crash(program, "order")
    assert len({dump.parent for dump in sandbox.dumps()}) == 1
