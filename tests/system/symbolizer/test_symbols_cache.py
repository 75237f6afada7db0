"""The cache makes look-ups fast, and never changes an answer."""

import contextlib
import os
import random
import subprocess
from pathlib import Path

import pytest
from harness import FAULTLINE, LIBC, build_program, crashed_thread, wait_until
from symbols_support import build_sample, code_addresses, has_full_information, symbolize

HEADER_SIZE = 16


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_sample(tmp_path_factory.mktemp("app") / "app")


def cache(sandbox):
    return {file.suffix: file for file in sandbox.directory.glob(".cache/faultline/*")}


def sample(path, seed, count=40):
    return random.Random(seed).sample(code_addresses(path), count)


def visit(sandbox, path, seed):
    addresses = sample(path, seed)
    assert symbolize(sandbox, path, addresses) == symbolize(sandbox, path, addresses, "--no-cache")


def make_index(sandbox, path, **settings):
    return sandbox.faultline("symbolize", "--index", "-e", path, **settings)


def assert_answered_from_the_cache(sandbox, path, addresses):
    before = {kind: file.stat().st_ino for kind, file in cache(sandbox).items()}
    assert symbolize(sandbox, path, addresses) == symbolize(sandbox, path, addresses, "--no-cache")
    assert {kind: file.stat().st_ino for kind, file in cache(sandbox).items()} == before


def test_addresses_seen_before(sandbox):
    symbolize(sandbox, LIBC, sample(LIBC, 0), "--no-cache")
    assert cache(sandbox) == {}
    for seed in range(2):
        visit(sandbox, LIBC, seed)
    assert list(cache(sandbox)) == [".answers"]
    assert_answered_from_the_cache(sandbox, LIBC, sample(LIBC, 0) + sample(LIBC, 1))


def sessions():
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            yield os.getsid(int(process.name))


def test_no_process_outlives_the_command(sandbox, app):
    for options in ["0x1100"], ["0x1200"], ["--index"]:
        with subprocess.Popen([FAULTLINE, "symbolize", "-e", app, *options], start_new_session=True,
                              env=sandbox.environment, stdout=subprocess.DEVNULL) as process:
            assert process.wait() == 0
        assert process.pid not in sessions()


def test_the_index_of_a_compressed_file(sandbox):
    assert make_index(sandbox, LIBC).stdout == ""
    assert list(cache(sandbox)) == [".index"]
    addresses = [0, 1, 2**32 - 2, *sample(LIBC, 2, 30000)]
    assert_answered_from_the_cache(sandbox, LIBC, addresses)
    assert symbolize(sandbox, LIBC, [2**32, 2**64 - 1])[0] == [[("??", "??:0")]] * 2


def test_an_index_that_cannot_be_made_says_why(sandbox, app):
    stripped = build_sample(sandbox.directory / "stripped", "-s")
    assert "has no debug information" in make_index(sandbox, stripped, status=1).stderr
    split = build_sample(sandbox.directory / "split", "-gsplit-dwarf")
    next(sandbox.directory.glob("*other.dwo")).unlink()
    assert "other.dwo was not found" in make_index(sandbox, split, status=1).stderr
    assert "set HOME" in make_index(sandbox, app, status=1, env={"HOME": None}).stderr
    assert cache(sandbox) == {}


@pytest.mark.parametrize("compiler, flags", [("g++", ["-no-pie"]), ("clang++", ["-gsplit-dwarf"])])
def test_the_index_holds_every_byte_of_inlined_code(sandbox, compiler, flags):
    source = sandbox.directory / "patterns.cc"
    source.write_text("#include <regex>\n"
                      "int main(int, char **v) { return regex_search(v[1], std::regex(v[2])); }\n")
    subprocess.run([compiler, "-O2", "-g", "-c", *flags, source], cwd=sandbox.directory, check=True)
    program = build_program(source.with_suffix(""), source.with_suffix(".o"), *flags,
                            compiler=compiler)
    make_index(sandbox, program)
    code = code_addresses(program)
    start = range(code.start - 500, code.start + 15000)
    end = range(code.stop - 500, code.stop + 500)
    assert_answered_from_the_cache(sandbox, program, [*start, *end])


def test_an_index_gives_a_report_the_same_frames(sandbox):
    program = build_program(sandbox.directory / "app", "symbols_classes.cc", compiler="g++")

    def frames():
        for saved in sandbox.store.rglob("*.resolved"):
            saved.unlink()
        report = sandbox.show("latest")
        return crashed_thread(report)["frames"], report["signature"]

    sandbox.crash(program, "crash")
    wait_until(lambda: list(sandbox.store.rglob("*.resolved")))
    expected = frames()
    assert any(frame["function"].startswith("shop::Basket<int>::") for frame in expected[0])
    make_index(sandbox, program)
    assert b"_ZN4shop6BasketIiE" in cache(sandbox)[".index"].read_bytes()
    assert frames() == expected


def in_each_block(data):
    damaged = bytearray(data)
    for at in range(100, len(data) * 3 // 4, 97):
        damaged[at] ^= 1
    return damaged


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[:len(data) // 2],
    "names changed": lambda data: data.replace(b"_", b"X"),
    "zeroed": lambda data: data[:HEADER_SIZE] + bytes(len(data) - HEADER_SIZE),
    "bits flipped": in_each_block,
}


@pytest.mark.parametrize("kind", [".answers", ".index"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_ignored_and_replaced(sandbox, app, damage, kind):
    addresses = code_addresses(app)
    expected = symbolize(sandbox, app, addresses)
    if kind == ".index":
        make_index(sandbox, app)
    file = cache(sandbox)[kind]
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert symbolize(sandbox, app, addresses) == expected
    assert_answered_from_the_cache(sandbox, app, addresses)


def test_an_index_that_is_damaged_far_from_its_start(sandbox):
    make_index(sandbox, LIBC)
    index = cache(sandbox)[".index"]
    data = index.read_bytes()
    index.write_bytes(data[:8192] + in_each_block(data[8192:]))
    visit(sandbox, LIBC, 0)
    assert_answered_from_the_cache(sandbox, LIBC, sample(LIBC, 0))


def test_concurrent_writers(sandbox):
    addresses = [hex(address) for address in sample(LIBC, 0)]
    processes = [subprocess.Popen([FAULTLINE, "symbolize", "-e", LIBC, *addresses[:10 + i]],
                                  env=sandbox.environment, stdout=subprocess.PIPE, text=True)
                 for i in range(6)]
    outputs = [process.communicate()[0] for process in processes]
    expected = sandbox.faultline("symbolize", "--no-cache", "-e", LIBC, *addresses).stdout
    assert all(output and expected.startswith(output) for output in outputs)
    assert sandbox.faultline("symbolize", "-e", LIBC, *addresses).stdout == expected
    assert list(cache(sandbox)) == [".answers"]


def is_complete(sandbox, app, **settings):
    return has_full_information(symbolize(sandbox, app, code_addresses(app), **settings)[0])


def test_the_cache_is_bounded(sandbox, app):
    folder = sandbox.directory / ".cache" / "faultline"
    folder.mkdir(parents=True)
    (folder / "notes.txt").write_text("not the cache's")
    for age in range(10):
        with open(folder / f"ab-{age:016x}.index", "wb") as file:
            file.truncate(60 << 20)
        os.utime(file.name, (1000 - age, 1000 - age))
    assert is_complete(sandbox, app)
    kept = sorted(file.name for file in folder.iterdir() if file.suffix != ".answers")
    assert kept == [f"ab-{age:016x}.index" for age in range(4)] + ["notes.txt"]


def test_an_unusable_cache_costs_nothing_but_time(sandbox, app):
    assert is_complete(sandbox, app, env={"XDG_CACHE_HOME": app})
    assert is_complete(sandbox, app, env={"HOME": None})
