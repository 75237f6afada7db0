"""What `show --full` adds: variables, registers and instructions."""

import ast
import json
import re
from pathlib import Path

import pytest

from harness import PRELOAD, build_program, crashed_thread

TOKEN = re.compile(r"""\s*("(?:\\.|[^"\\])*"|<[^>]*>|'(?:\\.|[^'])'|->|[{},=]|[^\s{},=]+)""")
BUILDS = ["gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4", "clang -O0", "clang -O2",
          "clang -O2 -gsplit-dwarf"]


def parse_scalar(tokens):
    words = []
    while tokens and tokens[0] not in (",", "}", "->"):
        words.append(tokens.pop(0))
    if tokens and tokens[0] == "->":
        tokens.pop(0)
        parse_tokens(tokens)
    if words[0].startswith("<"):
        return None
    if words[0].startswith('"'):
        escaped = "".join(chr(b) if b < 128 else f"\\x{b:02x}" for b in words[0].encode())
        return ast.literal_eval(escaped)
    if re.fullmatch(r"-?[0-9].*", words[0]) and "+" not in words:
        return ast.literal_eval(words[0])
    return " ".join(words)


def parse_tokens(tokens):
    if tokens[0] != "{":
        return parse_scalar(tokens)
    items = []
    while tokens.pop(0) != "}":
        if tokens[1] == "=":
            del tokens[:2]
        items.append(parse_tokens(tokens))
    return items


def parse_value(text):
    """A number, a string, None for what is missing, or a list of members or elements."""
    return parse_tokens(TOKEN.findall(text))


def assert_agrees(ours, theirs, name):
    if isinstance(ours, list) and isinstance(theirs, list):
        assert len(ours) == len(theirs) or ours[-1] == "...", name
        for our_item, their_item in zip(ours, theirs):
            if our_item != "...":
                assert_agrees(our_item, their_item, name)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-7), name
    elif isinstance(theirs, list) and ours is None:  # gdb says so for each element
        assert theirs == [None] * len(theirs), name
    elif theirs is not None:
        assert str(ours) == str(theirs), name


def frames_of(report):
    return {frame.get("function"): frame for frame in reversed(crashed_thread(report)["frames"])}


def values_of(frame):
    return {variable["name"]: variable["value"] for variable in frame["variables"]}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    built = {}

    def build(command):
        compiler, *flags = command.split()
        source = "variables.cc" if "++" in compiler else "variables.c"
        if command not in built:
            output = tmp_path_factory.mktemp("variables") / "variables"
            build_program(output.with_suffix(".o"), "-c", source, *flags, compiler=compiler)
            built[command] = build_program(output, output.with_suffix(".o"), compiler=compiler)
        return built[command]
    return build


def crash(sandbox, program, *arguments):
    sandbox.crash(program, *arguments, env={"FAULTLINE_PRINT": 0})
    return sandbox.show("latest", "--full")


def crash_under_gdb(sandbox, program):
    """gdb reads the variables at the fault, and then lets the same process report it."""
    script = Path(__file__).with_name("gdb_variables.py")
    commands = ["set startup-with-shell off", f"set environment LD_PRELOAD={PRELOAD}", "run",
                f"source {script}", "handle all nostop pass", "continue"]
    result = sandbox.run("gdb", "-nx", "-batch", "--readnow", "-iex", "set debug-file-directory",
                         *[word for command in commands for word in ("-ex", command)], program,
                         env={"FAULTLINE_PRINT": 0})
    return json.loads(re.search("^variables: (.*)", result.stdout, re.M)[1])


@pytest.mark.parametrize("build", BUILDS)
def test_variables_agree_with_gdb(sandbox, builds, build):
    expected = crash_under_gdb(sandbox, builds(build))
    frames = crashed_thread(sandbox.show("latest", "--full"))["frames"][:6]
    assert [frame["function"] for frame in frames] == [
        "store", "innermost", "forgetful", "inlined_outer", "typed", "main"]
    # A dump has no static data or vector registers.
    beyond_comparison = {"calls"} | ({"ratio"} if "-O2" in build else set())
    assert len(expected) >= 5  # gdb hides an inlined frame that is at its first instruction
    for frame, theirs in zip(reversed(frames), reversed(expected)):
        ours = values_of(frame)
        assert set(ours) == {name for name in theirs if not name.startswith("__")}
        for name in set(ours) - beyond_comparison:
            assert_agrees(parse_value(ours[name]), theirs[name], name)


TRUTH = {
    "store": {"target": 0, "amount": 7},
    "innermost": {"wide": -35000000000, "byte": 65, "ratio": 1.75, "passed_on": 63},
    "forgetful": {"forgotten": 42, "lost": 21},
    "inlined_outer": {"kept": 42, "shadowed": 43, "inner": -42},
    "typed": {"length": 3, "varying": [0, 1, 4], "huge": 1 << 100, "extended": 1.5},
    "main": {"argc": 1, "origin": [11, 22]},
}


@pytest.mark.parametrize("build", BUILDS + ["gcc -O2 -fno-ipa-ra", "gcc -Os -flto"])
def test_a_value_is_true_or_said_to_be_missing(sandbox, builds, build):
    frames = frames_of(crash(sandbox, builds(build)))
    found = [(parse_value(values_of(frames[function])[name]), value, name)
             for function, values in TRUTH.items() for name, value in values.items()]
    assert [entry for entry in found if entry[0] not in (None, entry[1])] == []
    missing = [name for ours, _, name in found if ours is None]
    assert len(missing) <= (0 if "-O0" in build else 7), missing


def test_values_and_types_read_as_in_c(sandbox, builds):
    frame = frames_of(crash(sandbox, builds("gcc -O0")))["typed"]
    shown = {variable["name"]: f"{variable['type']} = {variable['value']}"
             for variable in frame["variables"]}
    shown = {name: re.sub("0x[0-9a-f]{8,12}\\b", "ADDRESS", text) for name, text in shown.items()}
    assert list(shown)[:3] == ["length", "where", "callback"]
    assert shown["where"] == "struct point * = ADDRESS -> {x = 11, y = 22}"
    assert shown["callback"] == "int (*)(int, int) = ADDRESS <forgetful>"
    assert shown["table"] == "const int [3] = {10, 20, 30}"
    assert shown["text"] == r'char [32] = "say \"hi\"\n\x1b[2J\xffé"'
    assert shown["literal"] == 'const char * = ADDRESS "in the binary"'
    assert shown["single"] == "float = 0.1"
    assert shown["mode"] == "enum access = READ | EXECUTE"
    assert shown["many"] == "int [100] = {" + "0, " * 16 + "...}"
    assert shown["record"] == (
        'struct record = {label = ADDRESS "corner", corners = {{x = 1, y = 2}, {x = 3, y = 4}}, '
        "small = 5, negative = -9, flag = true, colour = BLUE, "
        "{word = 67305985, bytes = {1, 2, 3, 4}}}")
    # The file says 1 for `calls`, but the program has changed it since.
    assert shown["calls"] == "int = <not captured>"
    assert shown["on_heap"] == "const char * = ADDRESS"


@pytest.mark.parametrize("build", ["g++ -O0 -std=c++17", "clang++ -O0 -std=c++17"])
def test_cxx_lambdas_references_bases_and_packs(sandbox, builds, build):
    closure, method, template, *_ = crashed_thread(crash(sandbox, builds(build)))["frames"]
    assert values_of(closure)["amount"] == "6"
    assert values_of(method)["this"].endswith("-> {<Base> = {id = 9}, side = 2.5, fill = solid}")
    assert values_of(method)["factor"].endswith("-> 6")
    assert [variable["value"] for variable in template["variables"][:2]] == ["1", "5"]
    if build.startswith("g++"):  # clang leaves std::string to the library's debug information
        assert '"short"' in values_of(template)["name"]


@pytest.mark.parametrize("build", ["gcc -O2 -fno-ipa-ra", "clang -O2"])
def test_a_tail_call_hides_what_the_caller_passed(sandbox, builds, build):
    frames = frames_of(crash(sandbox, builds(build), "tail-call"))
    assert values_of(frames["reached_by_tail_call"])["argument"] == "<optimized out>"


@pytest.mark.parametrize("build", ["gcc -O0", "clang -O0"])
def test_a_frame_that_overflowed_shows_no_stale_argument(sandbox, builds, build):
    frames = crashed_thread(crash(sandbox, builds(build), "overflow"))["frames"]
    first, second, third = (parse_value(values_of(frame)["depth"]) for frame in frames[:3])
    assert second == third + 1 > 1000
    assert first in (None, second + 1)


def test_registers_say_what_they_point_into(sandbox, builds):
    thread = crashed_thread(crash(sandbox, builds("gcc -O2")))
    registers = {register["name"]: register for register in thread["registers"]}
    offset = thread["frames"][0]["offset"]
    assert registers["rip"]["points_into"].startswith(f"variables+{offset} <innermost+")
    assert registers["rsp"]["points_into"] == f"stack of thread {thread['tid']}"
    assert not registers["eflags"].get("points_into")


def test_every_thread_is_inspected(sandbox, tmp_path):
    program = build_program(tmp_path / "stack_chain", "stack_chain.c")
    sandbox.crash(program, env={"FAULTLINE_PRINT": 0})
    threads = sandbox.show("latest", "--full", "--threads")["threads"]
    chain = {f"stack of thread {thread['tid']}": register.get("points_into") for thread in threads
             for register in thread["registers"] if register["name"] == "r12"}
    visited = [f"stack of thread {next(one['tid'] for one in threads if one['crashed'])}"]
    for _ in range(20):
        visited.append(chain[visited[-1]])
    assert sorted(visited) == sorted(chain)
    assert all(thread["instructions"] for thread in threads)


@pytest.mark.parametrize("build", ["gcc -O0", "clang -O2"])
def test_instructions_are_those_that_objdump_finds(sandbox, builds, build):
    thread = crashed_thread(crash(sandbox, builds(build)))
    listing = sandbox.run("objdump", "-d", "--insn-width=15", builds(build)).stdout
    expected = {int(address, 16): code.replace(" ", "")
                for address, code in re.findall(r"^ +(\w+):\t(.*?) *\t", listing, re.M)}
    pc, offset = (int(thread["frames"][0][key], 16) for key in ("pc", "offset"))
    for instruction in thread["instructions"]:
        assert instruction["bytes"] == expected[int(instruction["address"], 16) - pc + offset]
    [current] = [instruction for instruction in thread["instructions"] if instruction["current"]]
    assert int(current["address"], 16) == pc
    assert current["text"].startswith("mov dword ptr [")
    assert thread["instructions"][0] != current != thread["instructions"][-1]


def test_a_jump_to_nowhere_shows_the_call(sandbox, builds):
    last = crashed_thread(crash(sandbox, builds("gcc -O2"), "null-call"))["instructions"][-1]
    assert last["current"] and last["text"].startswith("call ")


def test_only_full_loads_capstone_or_shows_variables(sandbox, builds):
    assert "in the binary" not in sandbox.crash(builds("gcc -O0")).stderr
    plain, full = (sandbox.faultline("show", "latest", *flags, env={"LD_DEBUG": "files"})
                   for flags in ([], ["--full"]))
    assert "capstone" not in plain.stderr and "in the binary" not in plain.stdout
    assert "capstone" in full.stderr and "in the binary" in full.stdout
