"""`faultline symbolize`: the forms of debug information, and of input."""

import os
import random
import shutil
import subprocess

import pytest
from harness import FAULTLINE, LIBC, build_program, llvm_tool
from symbols_support import (as_input, build_id, build_sample, code_addresses, has_full_information,
                             llvm_chains, names, parse_chains, places, split_debug, symbol_address,
                             symbolize, tool)

BARE = ["-nostdlib", "-fuse-ld=lld", "-Wl,-e,main", "-Qunused-arguments"]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_sample(tmp_path_factory.mktemp("symbolize") / "my app+0x1")


def assert_agrees(sandbox, path, reference=None):
    addresses = code_addresses(path)
    chains, notes = symbolize(sandbox, path, addresses)
    expected = llvm_chains(reference or path, addresses)
    assert [places(chain) for chain in chains] == [places(chain) for chain in expected]
    assert notes == ""
    return chains


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4"]), ("gcc", ["-gdwarf-2"]), ("gcc", ["-gdwarf64"]),
    ("gcc", ["-no-pie"]), ("gcc", ["-flto"]), ("gcc", ["-gz"]),
    ("clang", []), ("clang", ["-gdwarf-4"]), ("clang", ["-flto", "-fuse-ld=lld"]),
    ("clang", ["--target=aarch64-linux-gnu", *BARE]), ("clang", ["--target=i386-linux-gnu", *BARE]),
    ("clang", ["--target=powerpc-linux-gnu", "-gz", *BARE]),
    ("clang", ["--target=armv7-linux-gnueabihf", "-mthumb", "-fno-unwind-tables", *BARE]),
], ids=str)
def test_every_address_agrees_with_llvm(sandbox, tmp_path, compiler, flags):
    chains = assert_agrees(sandbox, build_sample(tmp_path / "app", *flags, compiler=compiler))
    assert {"post", "settle", "main"} <= names(chains)


@pytest.mark.parametrize("format", ["zlib-gnu", "zstd"])
def test_compressed_sections(sandbox, tmp_path, app, format):
    tool("objcopy", f"--compress-debug-sections={format}", app, tmp_path / "app")
    assert has_full_information(assert_agrees(sandbox, tmp_path / "app", reference=app))


def test_units_with_and_without_aranges(sandbox, tmp_path):
    other = build_program(tmp_path / "other.o", "-c", "symbols_other.c", compiler="clang")
    program = build_program(tmp_path / "app", "symbols_sample.c", other)
    assert has_full_information(assert_agrees(sandbox, program))


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_lines_of_discarded_code_are_not_used(sandbox, tmp_path, linker):
    """llvm-symbolizer does use them, so it is asked about the same program without."""
    clean = build_sample(tmp_path / "clean", f"-fuse-ld={linker}")
    program = build_sample(tmp_path / "app", f"-fuse-ld={linker}", "-DWITH_DEAD_CODE")
    assert has_full_information(assert_agrees(sandbox, program, reference=clean))


@pytest.mark.parametrize("sections", ["-ffunction-sections", "-fno-function-sections"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_split_dwarf(sandbox, tmp_path, compiler, version, sections):
    flags = [version, sections, "-fno-reorder-functions" if compiler == "gcc" else "-w"]
    whole = build_sample(tmp_path / "whole", *flags, compiler=compiler)
    objects = [build_program(tmp_path / f"{name}.o", "-c", f"symbols_{name}.c", "-gsplit-dwarf",
                             *flags, compiler=compiler) for name in ["sample", "other"]]
    program = build_program(tmp_path / "app", *objects, "-Wl,--gc-sections", compiler=compiler)
    assert has_full_information(assert_agrees(sandbox, program, reference=whole))

    parts = tmp_path / "parts"
    parts.mkdir()
    for part in list(tmp_path.glob("*.dwo")):
        shutil.move(part, parts)
    addresses = code_addresses(program)
    chains, notes = symbolize(sandbox, program, addresses, "--no-cache")
    assert "other.dwo" in notes and "audit" in names(chains) and "post" not in names(chains)
    moved, _ = symbolize(sandbox, program, addresses, "--no-cache", "--symbols", parts)
    assert has_full_information(moved)

    # Neither packager can read GCC's DWARF 5.
    if (compiler, version) != ("gcc", "-gdwarf-5"):
        tool(llvm_tool("llvm-dwp"), *parts.iterdir(), "-o", tmp_path / "app.dwp")
        assert symbolize(sandbox, program, addresses, "--no-cache") == (moved, "")


@pytest.mark.parametrize("compiler, flags", [
    ("g++", []), ("g++", ["-fdebug-types-section", "-gsplit-dwarf"]), ("clang++", [])], ids=str)
def test_cxx_names(sandbox, tmp_path, compiler, flags):
    program = build_program(tmp_path / "app", "symbols_classes.cc", *flags, compiler=compiler)
    found = names(assert_agrees(sandbox, program, reference=flags and build_program(
        tmp_path / "whole", "symbols_classes.cc", compiler=compiler)))
    assert {"shop::Basket<int>::cheapest(int)", "shop::(anonymous namespace)::discount(int)",
            "main::Clerk::ring(int)"} <= found
    assert not any(name.startswith("_Z") for name in found)


def test_the_c_library_agrees_with_llvm(sandbox):
    addresses = random.Random(1).sample(code_addresses(LIBC), 3000)
    chains, _ = symbolize(sandbox, LIBC, addresses)
    expected = llvm_chains(LIBC, addresses)
    assert sum(len(places(chain)) > 1 for chain in chains) > 100
    assert [places(chain) for chain in chains] == [places(chain) for chain in expected]


def test_function_descriptors_of_ppc64(sandbox, tmp_path):
    objects = [build_program(tmp_path / f"{name}.o", "--target=powerpc64-linux-gnu", "-c", "-g0",
                             f"symbols_{name}.c", compiler="clang") for name in ["sample", "other"]]
    tool("powerpc64-linux-gnu-ld", "-e", "main", "-o", tmp_path / "app", *objects)
    chains, _ = symbolize(sandbox, tmp_path / "app", code_addresses(tmp_path / "app")[::4])
    assert {"main", "audit", "close_books"} <= names(chains)


@pytest.mark.parametrize("form", [
    "{:x}", "0X{:X}\r\n", "\ufeff  0x{:016x}\t\n\n", "[<{:x}>]\n", "'0x{:x}',\u00a0\n", "{:x}:\n",
    "#1  0x{:016x} in ?? ()\n", "0x{:x} <audit>: push %rbx\n", "app+0x{:x}\n", "audit+0x0\n",
    "./app(+0x{:x}) [0x55d0c0de1234]\n", "./app(audit+0x0)[0x55d0c0de1234]\n",
    "    #0 0x55d0c0de1234  (/opt/app+0x{:x}) (BuildId: 00)\n",
    "    #0 0x55d0c0de1234 in audit(int, char*) (/opt/app+0x{:x})\n", "  #3 ??  app+0x{:x}\n",
    "Jan 2 host: #0  0x000055d0c0de1234 n/a (app + 0x{:x})\n", " 1  app + 0x{:x}\n",
    '#1  0x{:016x} in audit (text=0x2004 "a+0x10") at app.c:3\n'])
def test_addresses_as_people_paste_them(sandbox, tmp_path, app, form):
    program = shutil.copy(app, tmp_path / "app")
    address = symbol_address(app, "audit")
    result = sandbox.faultline("symbolize", "-e", program, input=form.format(address))
    assert parse_chains(result.stdout) == symbolize(sandbox, program, [address])[0]
    assert "audit\n" in result.stdout


def test_unknown_addresses_keep_their_place(sandbox, app):
    address = symbol_address(app, "audit")
    result = sandbox.faultline("symbolize", "-e", app, "0", f"{address:x}, ffffffffffffffff",
                               f"libc.so.6(+{address:#x})")
    found = [chain[-1][0] for chain in parse_chains(result.stdout)]
    assert found == ["??", "audit", "??", "??"] and result.stdout.startswith("??\n??:0\n\n")


def test_a_very_long_line(sandbox, app):
    result = sandbox.faultline("symbolize", "-e", app, input="1:" * 200000)
    assert result.stdout == "??\n??:0\n\n" * 200000


def test_a_conversation_through_pipes(sandbox, app):
    addresses = code_addresses(app)[::5]
    answers = ""
    with subprocess.Popen([FAULTLINE, "symbolize", "-e", app], env=sandbox.environment, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for address in addresses:
            print(hex(address), file=process.stdin, flush=True)
            while (line := process.stdout.readline()).strip():
                answers += line
            answers += line
    assert parse_chains(answers) == symbolize(sandbox, app, addresses, "--no-cache")[0]


def raw_frame(app, offset, trust="[cfi]"):
    return f"#3 0x55d0c0de1234 {app}+{offset:#x} (build id {build_id(app)}) name+0x14 {trust}"


def test_a_raw_trace_in_a_log(sandbox, app):
    addresses = code_addresses(app)
    address, chain = next(pair for pair in zip(addresses, symbolize(sandbox, app, addresses)[0])
                          if len(pair[1]) == 3)
    others = "crashed at 0x8 \udcff\n  #4 0x7f3a2c001042 [troll-valid]\nno ending"
    log = f"Jan 2 app[7]: {raw_frame(app, address + 1)}\n{raw_frame(app, address, '[context]')}\n"
    result = sandbox.faultline("symbolize", input=log + others)
    assert result.stdout == "".join(
        f"{prefix}#3 0x55d0c0de1234 {name} at {place}{mark} {trust}\n"
        for prefix, trust in [("Jan 2 app[7]: ", "[cfi]"), ("", "[context]")]
        for (name, place), mark in zip(chain, [" (inlined)", " (inlined)", ""])) + others


def test_a_raw_trace_from_another_machine(sandbox, tmp_path, app):
    line = raw_frame(app, symbol_address(app, "audit") + 1).replace(str(app), "/gone/app") + "\n"
    result = sandbox.faultline("symbolize", input=line)
    assert result.stdout == line and f"look for build id {build_id(app)}" in result.stderr
    debug = split_debug(shutil.copy(app, tmp_path / "copy"), tmp_path / "any.name")
    assert " audit at " in sandbox.faultline("symbolize", "-e", debug, input=line).stdout


def test_names_cannot_disturb_a_terminal(sandbox, tmp_path, app):
    program = tmp_path / "app"
    tool("objcopy", "-g", "--redefine-sym", "audit=long_enough\x1b[2J\x7fé", app, program)
    chains, _ = symbolize(sandbox, program, [symbol_address(app, "audit")])
    assert chains[0][0][0] == "long_enough\\x1b[2J\\x7fé"


def test_bad_input_is_named(sandbox, tmp_path, app):
    (tmp_path / "text").write_text("not a program")
    (tmp_path / "cut").write_bytes(app.read_bytes()[:5000])
    for arguments, text, cause in [
            (["-e", "absent"], "", "No such file"), (["-e", "text"], "", "not an ELF file"),
            (["-e", "cut"], "", "cut short"), (["-e", "."], "", "a directory"),
            (["-e", app], "0x10\nhello\n", "line 2"), (["-e", app], "0x1" + "0" * 16, "line 1"),
            (["--symbols", "absent"], "", "absent"), ([], "0x1234\n", "-e FILE")]:
        result = sandbox.faultline("symbolize", *arguments, input=text, status=1)
        assert cause in result.stderr and result.stderr.count("\n") == 1


def test_too_little_memory_is_not_called_damage(sandbox):
    text = as_input(code_addresses(LIBC)[::2000])
    command = [FAULTLINE, "symbolize", "--no-cache", "-e", LIBC]
    expected = sandbox.run(*command, input=text).stdout
    messages = set()
    for mebibytes in range(20, 60, 2):
        result = sandbox.run("prlimit", f"--as={mebibytes << 20}", *command, input=text)
        assert "damaged" not in result.stderr
        if result.returncode == 0 and result.stdout != expected:  # A file could not be mapped.
            assert "lacks its lines" in result.stderr and "Cannot allocate memory" in result.stderr
        messages.add(result.stderr)
    assert "faultline: out of memory\n" in messages


def test_a_debug_file_that_cannot_be_mapped_is_not_called_absent(sandbox, victim):
    program, debug = sandbox.directory / "app", sandbox.directory / "app.debug"
    sandbox.run("objcopy", "--only-keep-debug", victim, debug)
    sandbox.run("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", victim, program)
    os.truncate(debug, 1 << 30)
    result = sandbox.run("prlimit", f"--as={200 << 20}", FAULTLINE, "symbolize", "-e", program,
                         "main+0x0")
    assert result.stdout.startswith("main\n")
    assert f"cannot read {debug}: Cannot allocate memory" in result.stderr
