"""The cache makes look-ups fast, and never changes an answer."""

import fcntl
import os
import random
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from harness import FAULTLINE, LIBC, build_program, wait_until
from symbols_support import (build_sample, code_addresses, has_full_information, parse_chains,
                             symbolize)

HEADER_SIZE = 16


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_sample(tmp_path_factory.mktemp("app") / "app")


def cache(sandbox):
    return {file.suffix: file for file in sandbox.directory.glob(".cache/faultline/*")}


def sample(path, seed, count=40):
    return random.Random(seed).sample(code_addresses(path), count)


def runs_in_session(session):
    for process in Path("/proc").glob("[0-9]*"):
        try:
            state, _, _, its_session, *_ = (process / "stat").read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            return True
    return False


def visit(sandbox, path, seed, meanwhile=lambda: None):
    """Looks up some addresses, and waits for what that leaves running."""
    command = [FAULTLINE, "symbolize", "-e", path, *map(hex, sample(path, seed))]
    with subprocess.Popen(command, env=sandbox.environment, stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as process:
        chains = parse_chains(process.communicate()[0])
    meanwhile()
    wait_until(lambda: not runs_in_session(process.pid), seconds=100)
    assert chains == symbolize(sandbox, path, sample(path, seed), "--no-cache")[0]


def assert_answered_from_the_cache(sandbox, path, addresses):
    before = {kind: file.stat().st_ino for kind, file in cache(sandbox).items()}
    assert symbolize(sandbox, path, addresses) == symbolize(sandbox, path, addresses, "--no-cache")
    assert {kind: file.stat().st_ino for kind, file in cache(sandbox).items()} == before


def test_addresses_seen_before(sandbox):
    symbolize(sandbox, LIBC, sample(LIBC, 0), "--no-cache")
    assert cache(sandbox) == {}
    visit(sandbox, LIBC, 0)
    assert sorted(cache(sandbox)) == [".answers", ".sections", ".units"]
    assert_answered_from_the_cache(sandbox, LIBC, sample(LIBC, 0))


def test_a_small_file_gets_no_index(sandbox, app):
    for seed in range(3):
        visit(sandbox, app, seed)
    assert list(cache(sandbox)) == [".answers"]
    assert_answered_from_the_cache(sandbox, app, sample(app, 0) + sample(app, 1) + sample(app, 2))


def test_the_index_of_a_compressed_file(sandbox):
    visit(sandbox, LIBC, 0)
    visit(sandbox, LIBC, 1)
    edges = [0, 1, 2**32, 2**64 - 1]
    assert_answered_from_the_cache(sandbox, LIBC, [*edges, *sample(LIBC, 2, 30000)])


@pytest.mark.parametrize("compiler, flags", [("g++", ["-no-pie"]), ("clang++", ["-gsplit-dwarf"])])
def test_the_index_holds_every_byte_of_inlined_code(sandbox, compiler, flags):
    source = sandbox.directory / "patterns.cc"
    source.write_text("#include <regex>\n"
                      "int main(int, char **v) { return regex_search(v[1], std::regex(v[2])); }\n")
    subprocess.run([compiler, "-O2", "-g", "-c", *flags, source], cwd=sandbox.directory, check=True)
    program = build_program(source.with_suffix(""), source.with_suffix(".o"), *flags,
                            compiler=compiler)
    visit(sandbox, program, 0)
    visit(sandbox, program, 1)
    code = code_addresses(program)
    start = range(code.start - 500, code.start + 15000)
    end = range(code.stop - 500, code.stop + 500)
    assert_answered_from_the_cache(sandbox, program, [*start, *end])


def in_each_block(data):
    damaged = bytearray(data)
    for at in range(5000, len(data) * 3 // 4, 97):
        damaged[at] ^= 1
    return damaged


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[:len(data) // 2],
    "names changed": lambda data: data.replace(b"_", b"X"),
    "zeroed": lambda data: data[:HEADER_SIZE] + bytes(len(data) - HEADER_SIZE),
    "bits flipped": in_each_block,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_ignored_and_replaced(sandbox, damage):
    for seed in 0, 1:
        visit(sandbox, LIBC, seed)
        for file in cache(sandbox).values():
            file.write_bytes(DAMAGE[damage](file.read_bytes()))
        visit(sandbox, LIBC, seed)
    visit(sandbox, LIBC, 2)
    assert_answered_from_the_cache(sandbox, LIBC, sample(LIBC, 3, 3000))


def test_no_index_is_begun_while_another_is_being_made(sandbox):
    visit(sandbox, LIBC, 0)
    folder = os.open(cache(sandbox)[".answers"].parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    visit(sandbox, LIBC, 1)
    os.close(folder)
    assert ".index" not in cache(sandbox)
    visit(sandbox, LIBC, 2)
    assert_answered_from_the_cache(sandbox, LIBC, sample(LIBC, 3))


def test_the_index_outlives_the_terminal(sandbox):
    visit(sandbox, LIBC, 0)
    command = f"{FAULTLINE} symbolize -e {LIBC} {sample(LIBC, 1)[0]:x}"
    sandbox.run("script", "--quiet", "--command", command, "/dev/null", input="")
    wait_until(lambda: cache(sandbox)[".index"].stat().st_size > 1000, seconds=100)


def test_a_claim_stands_for_an_hour_unless_the_cache_is_deleted(sandbox):
    visit(sandbox, LIBC, 0)
    claims = []

    def take_the_claim_and_delete_the_cache():
        index = cache(sandbox)[".index"]
        claims.append((index, index.read_bytes()))
        shutil.rmtree(index.parent)

    visit(sandbox, LIBC, 1, take_the_claim_and_delete_the_cache)
    assert not (sandbox.directory / ".cache" / "faultline").exists()

    [(index, claim)] = claims
    visit(sandbox, LIBC, 0)
    index.write_bytes(claim)
    visit(sandbox, LIBC, 1)
    assert index.read_bytes() == claim

    [time] = struct.unpack_from("=Q", claim, HEADER_SIZE)
    index.write_bytes(claim.replace(struct.pack("=Q", time), struct.pack("=Q", time - 3600)))
    visit(sandbox, LIBC, 2)
    assert_answered_from_the_cache(sandbox, LIBC, sample(LIBC, 3))


def test_concurrent_writers(sandbox):
    addresses = [hex(address) for address in sample(LIBC, 0)]
    processes = [subprocess.Popen([FAULTLINE, "symbolize", "-e", LIBC, *addresses[:10 + i]],
                                  env=sandbox.environment, stdout=subprocess.PIPE, text=True)
                 for i in range(6)]
    outputs = [process.communicate()[0] for process in processes]
    expected = sandbox.faultline("symbolize", "--no-cache", "-e", LIBC, *addresses).stdout
    assert all(output and expected.startswith(output) for output in outputs)
    assert sandbox.faultline("symbolize", "-e", LIBC, *addresses).stdout == expected
    wait_until(lambda: set(cache(sandbox)) <= {".answers", ".sections", ".units", ".index"})


def is_complete(sandbox, app, **settings):
    return has_full_information(symbolize(sandbox, app, code_addresses(app), **settings)[0])


def test_the_cache_is_bounded(sandbox, app):
    folder = sandbox.directory / ".cache" / "faultline"
    folder.mkdir(parents=True)
    (folder / "notes.txt").write_text("not the cache's")
    for age in range(10):
        with open(folder / f"ab-{age:016x}.sections", "wb") as file:
            file.truncate(60 << 20)
        os.utime(file.name, (1000 - age, 1000 - age))
    assert is_complete(sandbox, app)
    kept = sorted(file.name for file in folder.iterdir() if file.suffix != ".answers")
    assert kept == [f"ab-{age:016x}.sections" for age in range(4)] + ["notes.txt"]


def test_an_unusable_cache_costs_nothing_but_time(sandbox, app):
    assert is_complete(sandbox, app, env={"XDG_CACHE_HOME": app})
    assert is_complete(sandbox, app, env={"HOME": None})
