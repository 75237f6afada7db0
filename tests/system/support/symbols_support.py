"""Sample programs, and llvm-symbolizer as the judge of what their addresses mean."""

import os
import re
import subprocess

from harness import build_program, llvm_tool

SAMPLE = ["symbols_sample.c", "symbols_other.c", "-ffunction-sections", "-Wl,--gc-sections"]


def tool(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True,
                          text=True, env={"PATH": os.environ["PATH"]}, **options).stdout


def build_sample(path, *flags, compiler="gcc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    return build_program(path, *SAMPLE, *flags, compiler=compiler)


def split_debug(program, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", program, debug)
    tool("strip", program)
    return debug


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def code_addresses(path):
    found = re.search(r" \.text +\w+ +(\w+) \w+ (\w+)", tool("readelf", "-SW", path))
    return range(int(found[1], 16), int(found[1], 16) + int(found[2], 16))


def symbol_address(path, name):
    return int(re.search(rf"^(\w+) \w {name}$", tool(llvm_tool("llvm-nm"), path), re.M)[1], 16)


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def parse_chains(output):
    """For each address, its (function, "file:line") pairs."""
    blocks = [block.split("\n") for block in output.split("\n\n")[:-1]]
    return [list(zip(lines[::2], lines[1::2])) for lines in blocks]


def symbolize(sandbox, path, addresses, *options, **settings):
    result = sandbox.faultline("symbolize", "-e", path, *options, input=as_input(addresses),
                               **settings)
    chains = parse_chains(result.stdout)
    assert len(chains) == len(addresses)
    return chains, result.stderr


def llvm_chains(path, addresses):
    chains = parse_chains(tool(llvm_tool("llvm-symbolizer"), "-e", path, input=as_input(addresses)))
    return [[(name, place.rpartition(":")[0]) for name, place in chain] for chain in chains]


def places(chain):
    """Where there is no line, llvm-symbolizer guesses a file from the symbol table."""
    return [os.path.basename(place) for _, place in chain if not place.endswith(":0")]


def names(chains):
    return {name for chain in chains for name, _ in chain}


def has_full_information(chains):
    return any([name for name, _ in chain] == ["post", "settle", "audit"] and
               len(places(chain)) == 3 for chain in chains)
