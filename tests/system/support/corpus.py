"""The scenarios of victim.c, and whether a report tells the truth about one."""

import itertools
import re
import subprocess
from collections import namedtuple

from harness import LIBC, PROGRAMS, crashed_thread, functions

Scenario = namedtuple("Scenario", "name signal frames")

VICTIM_SOURCE = (PROGRAMS / "victim.c").read_text()
NAMES = re.findall(r'^\s*\{"([\w-]+)", do_', VICTIM_SOURCE, re.M)
OWN_FUNCTIONS = {"main", "bare", *re.findall(r"^FRAME [^(]*?(\w+)\(", VICTIM_SOURCE, re.M)}


def list_scenarios(victim):
    lines = subprocess.check_output([victim, "list"], text=True).splitlines()
    return {name: Scenario(name, int(signal), frames)
            for name, signal, *frames in map(str.split, lines)}


def own_frames(thread):
    """The frames in victim.c's own functions, with a recursion counted once."""
    names = [name for name in functions(thread) if name in OWN_FUNCTIONS]
    folded = [["recurse"] if name == "recurse" else list(run)
              for name, run in itertools.groupby(names)]
    return list(itertools.chain(*folded))


def assert_true_chain(report, scenario):
    assert report["signal"]["number"] == scenario.signal
    assert own_frames(crashed_thread(report)) == scenario.frames


def assert_true_lines(report, victim):
    """The program's frames have binutils' files and lines, and the C library's have some."""
    frames = [frame for frame in crashed_thread(report)["frames"] if frame["function"]]
    own = {frame["offset"]: frame for frame in frames
           if frame["function"] in OWN_FUNCTIONS - {"bare"}}
    first = crashed_thread(report)["frames"][0]["offset"]
    # A return address is looked up in the call before it.
    addresses = [hex(int(offset, 16) - (offset != first)) for offset in own]
    lines = subprocess.check_output(["addr2line", "-ie", victim, "-a", *addresses], text=True)
    outermost = [block.split("\n")[-2].split(" ")[0] for block in re.split(r"0x\w+\n", lines)[1:]]
    assert own and [f"{frame['file']}:{frame['line']}" for frame in own.values()] == outermost
    for frame in frames:
        if frame["module"] == str(LIBC.resolve()) and not frame.get("signal_trampoline"):
            assert frame["file"] and frame["line"], frame
