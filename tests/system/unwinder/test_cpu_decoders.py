"""The instruction decoders agree with GNU objdump on the code of each CPU's dynamic loader."""

import re
import subprocess
from collections import Counter

import pytest

from harness import BUILD, SOURCE, build_program

X = r"(x\d+|sp)"
NUMBER = r"(-?(?:0x)?[0-9a-f]+)"
TARGET = r"(?:0x)?([0-9a-f]+)(?: <.*)?"


def direct(flow):
    return lambda target: f"{flow}|=+{int(target, 16)}"


def number(text):
    return int(text or "0", 0)


def transfer(loads, registers, base, offset, update=None, word_size=8):
    places = [(name, f"[{base}{offset + word_size * i:+}]")
              for i, name in enumerate(registers) if name]
    if registers[0] == base:
        places.reverse()
    effects = [f"{name}={place}" if loads else f"{place}={name}" for name, place in places]
    return "|".join(["next", *effects, *([f"{base}={base}{update:+}"] if update else [])])


def aarch64_transfer(kind, first, second, base, offset, pre, post):
    update = number(offset) if pre else number(post)
    return transfer(kind == "ld", [first, second], base, number(offset), update)


# For each family: what objdump prints, and what the decoder must then say.
AARCH64 = [
    (rf"bl {TARGET}", direct("call")),
    (rf"b {TARGET}", direct("jump")),
    (rf"(?:b\.\w+|cbn?z \w+,|tbn?z \w+, #\d+,) {TARGET}", direct("branch")),
    (rf"blr {X}", "call|={}+0".format),
    (rf"br {X}", "jump|={}+0".format),
    (r"ret", "return|=x30+0".format),
    (r"(?:brk|udf) .*", "trap".format),
    (rf"adrp? {X}, {TARGET}", lambda to, target: f"next|{to}=+{int(target, 16)}"),
    (rf"mov {X}, {X}", "next|{}={}+0".format),
    (rf"(add|sub) {X}, {X}, #{NUMBER}(, lsl #12)?", lambda kind, to, base, amount, shift:
     f"next|{to}={base}{number(amount) * (4096 if shift else 1) * (1 if kind == 'add' else -1):+}"),
    (rf"(ld|st)(?:u?r|p) {X}(?:, {X})?, \[{X}(?:, #{NUMBER})?\](!)?(?:, #{NUMBER})?",
     aarch64_transfer),
]
R = r"(?!zero)([a-z]\w+)"
RISCV = [
    (rf"jal (?:ra,)?{TARGET}", direct("call")),
    (rf"j {TARGET}", direct("jump")),
    (rf"b(?:eq|ne|lt|ge|gt|le)[zu]? .*,{TARGET}", direct("branch")),
    (rf"jalr {R}", "call|={}+0".format),
    (rf"jr {R}", "jump|={}+0".format),
    (r"ret", "return|=ra+0".format),
    (r"ebreak", "trap".format),
    (rf"addi? {R},{R},(-?\d+)", lambda to, base, amount: f"next|{to}={base}{int(amount):+}"),
    (rf"add {R},{R},{R}", "next|{}={}+{}".format),
    (rf"mv {R},{R}", "next|{}={}+0".format),
    (rf"li {R},(-?\d+)", lambda to, value: f"next|{to}={int(value):+}"),
    (rf"(ld|sd) {R},(-?\d+)\({R}\)", lambda kind, reg, offset, base:
     transfer(kind == "ld", [reg], base, int(offset))),
]


def powerpc(load, store):
    return [
        (rf"bl {TARGET}", direct("call")),
        (rf"b {TARGET}", direct("jump")),
        (rf"b(?:eq|ne|lt|ge|gt|le|dnz|dz)[+-]? (?:cr\d,)?{TARGET}", direct("branch")),
        (r"b(?:eq|ne|lt|ge|gt|le)lr[+-]?(?: cr\d)?", "branch|=lr+0".format),
        (r"bctrl", "call|=ctr+0".format),
        (r"bctr", "jump|=ctr+0".format),
        (r"blr", "return|=lr+0".format),
        (r"mf(lr|ctr) (r\d+)", "next|{1}={0}+0".format),
        (r"mt(lr|ctr) (r\d+)", "next|{}={}+0".format),
        (r"mr (r\d+),(r\d+)", "next|{}={}+0".format),
        (r"addi (r\d+),(r\d+),(-?\d+)", lambda to, base, n: f"next|{to}={base}{int(n):+}"),
        (rf"({load}|{store})(u?) (r\d+),(-?\d+)\((r\d+)\)", lambda kind, update, reg, offset, base:
         transfer(kind == load, [reg], base, int(offset), update and int(offset))),
    ]


A = r"(r\d+|sp|lr)"
CONDITION = r"(?:eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"


def arm_list(kind, names):
    names = names.split(", ")
    size, listed = 4 * len(names), "".join(f",{name}" for name in names if name != "pc")
    if kind == "push":
        return f"next|store[sp{-size}]{listed}|sp=sp{-size}"
    flow = f"return|=[sp{size - 4:+}]" if "pc" in names else "next"
    return f"{flow}|load[sp+0]{listed}|sp=sp{size:+}"


def arm_transfer(kind, pair, first, second, base, offset, pre, post):
    if pair and not second:
        second = f"r{int(first[1:]) + 1}"
    update = number(offset) if pre else number(post)
    return transfer(kind == "ld", [first, second], base, number(offset), update, word_size=4)


def arm_vector_list(kind, first, last):
    size = 8 * (int(last or first) - int(first) + 1)
    return f"next|sp=sp{size if kind == 'pop' else -size:+}"


def arm(thumb):
    def direct(flow, mode=thumb):
        return lambda target: f"{flow}|=+{int(target, 16) + mode}"
    return [
        (rf"bl {TARGET}", direct("call")),
        (rf"b {TARGET}", direct("jump")),
        # objdump also shows the condition that an `it` gives, as if the instruction had it.
        (rf"(?:{'cbn?z r.,' if thumb else 'b' + CONDITION}) {TARGET}", direct("branch")),
        (rf"blx {A}", "call|={}+0".format),
        (r"bx lr", "return|=lr+0".format),
        (r"(push|pop) {(.*,.*)}", arm_list),
        (r"v(push|pop) {d(\d+)(?:-d(\d+))?}", arm_vector_list),
        (rf"movs? {A}, {A}", "next|{}={}+0".format),
        (rf"mov[sw]? {A}, #(\d{{1,9}})", "next|{}=+{}".format),
        (rf"(add|sub)[sw]? {A}(?:, {A})?, #(\d{{1,9}})", lambda kind, to, base, amount:
         f"next|{to}={base or to}{int(amount) * (1 if kind == 'add' else -1):+}"),
        (rf"(ld|st)r(d?) {A}(?:, {A})?, \[{A}(?:, #(-?\d+))?\](!)?(?:, #(-?\d+))?", arm_transfer),
        (rf"(?:and|orr|eor|bic|lsl|lsr|asr|mul|mla|[us]xt[bh]|ubfx|clz)s? {A}, .*",
         "next|{}=?+0".format),
        (r"(?:cmp|cmn|tst|teq|vadd\S*|dmb) .*", "next".format),
        *[(rf"blx {TARGET}", direct("call", mode=0))] * thumb,
    ]


CPUS = {
    "aarch64": ("aarch64", "lib/ld-linux-aarch64.so.1", AARCH64),
    "riscv64": ("riscv64", "lib/ld-linux-riscv64-lp64d.so.1", RISCV),
    "ppc": ("powerpc", "lib/ld.so.1", powerpc("lwz", "stw")),
    "ppc64": ("powerpc64", "lib/ld64.so.1", powerpc("ld", "std")),
    "ppc64le": ("powerpc64le", "lib/ld64.so.2", powerpc("ld", "std")),
}


@pytest.fixture(scope="module")
def decode_listing(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("decode") / "decode_listing", "decode_listing.c",
                         BUILD / "unwinder" / "libfaultline-unwinder-safe.a")


def disassemble(triplet, path, *options):
    """Yields each instruction's address, bytes in hex, and text."""
    listing = subprocess.check_output([f"{triplet}-objdump", "-dj.text", *options, path], text=True)
    for address, code, text in re.findall(r"^ *(\w+):\t([\w ]+?) *\t(.*)$", listing, re.M):
        in_memory = b"".join(bytes.fromhex(word)[::-1] for word in code.split())
        yield address, in_memory.hex(), " ".join(re.split(r"//| # |@ ", text)[0].split())


@pytest.mark.parametrize("cpu", CPUS)
def test_decoder_agrees_with_objdump(decode_listing, cpu):
    machine, path, rules = CPUS[cpu]
    instructions = list(disassemble(f"{machine}-linux-gnu", f"/usr/{machine}-linux-gnu/{path}"))
    assert_rules_hold(instructions, decode(decode_listing, cpu, instructions), rules)


@pytest.mark.parametrize("thumb", [0, 1])
def test_arm_decoders_agree_with_objdump(decode_listing, tmp_path, thumb):
    """A stripped file does not show where its data and each instruction set are: code is built."""
    library = build_program(
        tmp_path / "library", "victim.c", *SOURCE.glob("unwinder/methods/*.c"), "-w", "-g0", "-O1",
        "-shared", "-fPIC", "-nostdlib", "-mthumb" if thumb else "-marm",
        compiler="arm-linux-gnueabihf-gcc")
    instructions = [
        (f"{int(address, 16) + thumb:x}", code, re.sub(r"^(\w+)\.[nw]", r"\1", text))
        for address, code, text in disassemble("arm-linux-gnueabihf", library, "-Mreg-names-std")
        if not text.startswith(".")]
    assert_rules_hold(instructions, decode(decode_listing, "arm", instructions), arm(thumb))


def decode(decode_listing, cpu, instructions):
    request = "".join(f"{address} {code}\n" for address, code, _ in instructions)
    answers = subprocess.check_output([decode_listing, cpu], input=request, text=True).split()
    assert len(answers) == len(instructions) > 5000
    return answers


def assert_rules_hold(instructions, answers, rules):
    used = Counter()
    for (address, code, text), answer in zip(instructions, answers):
        for pattern, expect in rules:
            if match := re.fullmatch(pattern, text):
                assert answer == f"{len(code) // 2}|{expect(*match.groups())}", (address, text)
                used[pattern] += 1
                break
    assert set(used) == {pattern for pattern, _ in rules}
