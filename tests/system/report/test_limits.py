"""Minidumps and cores past each stated limit, read under a cap on memory and on CPU time."""

import json
import struct

import pytest

from harness import FAULTLINE

CAPS = ["prlimit", f"--as={768 << 20}", "--cpu=10"]
THREADS, MODULES, MAPPINGS, ENTRIES, RANGES = 16384, 4096, 131072, 65536, 1 << 20
BLOB = 32  # the offset of the bytes to which streams can point
STACK = 0x10000000


def counted(entries):
    return struct.pack("<I", len(entries)) + b"".join(entries)


def thread(tid, stack_size=0, context=(0, 0)):
    return struct.pack("<I20xQIIII", tid, STACK, stack_size, BLOB, *context)


def minidump(streams, blob=b""):
    """An x86-64 dump with one thread, unless `streams` says otherwise."""
    streams = {3: counted([thread(1)]), 7: struct.pack("<H18xI32x", 9, 0x8201), **streams}
    directory, offset = [], BLOB + len(blob)
    for kind, body in streams.items():
        directory.append(struct.pack("<III", kind, len(body), offset))
        offset += len(body)
    header = struct.pack("<4sIII16x", b"MDMP", 0xa793, len(streams), offset)
    return b"".join([header, blob, *streams.values(), *directory])


def modules(count, name=0):
    return counted([struct.pack("<QI8xI84x", i << 12, 4096, name) for i in range(count)])


def memory64(count):
    return struct.pack("<QQ", count, 0) + struct.pack("<QQ", STACK, 1) * count


def annotations(count):
    pairs = counted([bytes(8)] * count)
    return minidump({0x43500001: struct.pack("<I32xII8x", 1, len(pairs), BLOB)}, pairs)


def frames(count):
    return struct.pack("<IIII8xB23x", 1, 1, 0, count, 1) + bytes(20 * count)


def note(kind, body):
    return struct.pack("<III8s", 5, len(body), kind, b"CORE") + body + bytes(-len(body) % 4)


def mapped_files(count):
    table = b"".join(struct.pack("<QQQ", i << 12, (i + 1) << 12, 0) for i in range(count))
    paths = b"".join(b"/absent/%d\0" % i for i in range(count))
    return note(0x46494c45, struct.pack("<QQ", count, 4096) + table + paths)


def core(notes=b"", threads=1, segments=0, segment_size=0):
    """Every segment's bytes are the start of the file."""
    notes += note(1, bytes(336)) * threads
    headers = [struct.pack("<IIQ16xQ16x", 4, 0, 128, len(notes))]
    headers += [struct.pack("<IIQQ8xQQ8x", 1, 6, 0, i << 20, segment_size, 1 << 20)
                for i in range(segments)]
    header = struct.pack("<16sHHI8xQQ4xHHHHH2x", b"\x7fELF\2\1\1", 4, 62, 1, 128 + len(notes), 64,
                         64, 56, min(len(headers), 0xffff), 64, 1)
    return b"".join([header, struct.pack("<44xI16x", len(headers)), notes, *headers])


def show(sandbox, contents, *options):
    (sandbox.directory / "input").write_bytes(contents)
    return sandbox.run(*CAPS, FAULTLINE, "show", *options, "input")


def test_too_many_streams_are_refused(sandbox):
    result = show(sandbox, minidump({100 + i: b"" for i in range(4095)}))
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.endswith("claims 4097 streams; the limit is 4096\n")


PAST_LIMITS = {
    "Only 16384 of 16385 threads were read, which is the limit":
        lambda: minidump({3: counted([thread(i) for i in range(THREADS + 1)])}),
    "Only 1 of 4294967295 threads were read":
        lambda: minidump({3: b"\xff" * 4 + thread(1)}),
    "Only 4096 of 4097 modules": lambda: minidump({4: modules(MODULES + 1)}),
    "Only 1048576 of 1048577 memory ranges": lambda: minidump({9: memory64(RANGES + 1)}),
    "1 lines of the memory map were not read":
        lambda: minidump({0x47670009: b"1-2 r--p 0 0:0 0\n" * (MAPPINGS + 1)}),
    "Only 65536 of 65537 annotations": lambda: annotations(ENTRIES + 1),
    "Only 65536 records": lambda: minidump({0x464c0004: b"\1" + bytes(3 + 30 * (ENTRIES + 1))}),
    "Only 65536 variables": lambda: minidump({0x47670007: b"a=b\0" * (ENTRIES + 1)}),
    "Only the first 65536 arguments": lambda: minidump({0x47670006: b"a\0" * (ENTRIES + 1)}),
    "Some stored frames could not be read": lambda: minidump({0x464c0002: frames(2049)}),
    "Some names could not be read":
        lambda: minidump({4: modules(1, BLOB)}, counted([b"a"] * 65538)),
    "Some names were cut to 4096 bytes":
        lambda: minidump({0x464c0004: struct.pack("<IIIIQQ", 1, 7, 4097, 0, 1, 2)
                          + b"a" * 4097 + bytes(2)}),
    "Only the first 16384 threads": lambda: core(threads=THREADS + 1),
    "Only the first 4096 modules": lambda: core(mapped_files(MODULES + 1)),
    "Only the first 131072 mapped files": lambda: core(mapped_files(MAPPINGS + 1)),
    "Only the first 131072 segments": lambda: core(segments=MAPPINGS + 1),
}


@pytest.mark.parametrize("sentence", PAST_LIMITS)
def test_the_rest_is_shown_and_the_report_says_what_is_not(sandbox, sentence):
    result = show(sandbox, PAST_LIMITS[sentence]())
    assert result.returncode == 0, result.stderr
    assert sentence in result.stdout


def test_names_that_share_their_bytes_do_not_multiply(sandbox):
    result = show(sandbox, minidump({4: modules(MODULES, BLOB)}, counted([b"a"] * 65536)), "--json")
    assert "Some names could not be read." in json.loads(result.stdout)["damage"]
    assert len(result.stdout) < 16 << 20


@pytest.mark.parametrize("contents", [
    lambda: core(segments=10000, segment_size=1 << 19),
    lambda: minidump({5: counted([struct.pack("<QII", i << 20, 1 << 17, BLOB)
                                  for i in range(10000)])}, bytes(1 << 17))], ids=["core", "dump"])
def test_memory_that_shares_its_bytes_does_not_multiply(sandbox, contents):
    assert "more memory than the file can hold" in show(sandbox, contents()).stdout


def test_every_thread_on_one_deep_stack(sandbox):
    size = 1 << 20
    context = struct.pack("<48xI100xQ88xQ976x", 0x100003, STACK, 0x1800)
    threads = [thread(i, size, (len(context), BLOB + size)) for i in range(THREADS)]
    stack = struct.pack("<Q", 0x1810) * (size // 8)
    contents = minidump({3: counted(threads), 4: modules(2)}, stack + context)
    result = show(sandbox, contents, "--json")
    assert result.returncode == 0, result.stderr
    threads = json.loads(result.stdout)["threads"]
    assert len(threads) == THREADS and threads[-1]["stop_reason"] == "limit"
