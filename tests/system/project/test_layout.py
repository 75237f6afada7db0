"""The source keeps to the layout that the architecture page gives."""

import collections
import functools
import graphlib
import json
import re
import subprocess
from pathlib import Path

from harness import BUILD, LIBC, SOURCE

ORDER = re.findall(r"^\| `(\w+)/` \|", (SOURCE / "docs/architecture.md").read_text(), re.MULTILINE)
MODULES_IN_FOLDER_LIMIT = 16


def sources():
    return [path.relative_to(SOURCE) for folder in ORDER
            for path in (SOURCE / folder).rglob("*.[ch]")]


def includes():
    """Pairs of a file and a header that it includes."""
    return {(path, Path(header)) for path in sources()
            for header in re.findall(r'^#include "(\w+/.+)"', (SOURCE / path).read_text(), re.M)}


def symbols(*arguments):
    """The file, name and kind of each global symbol that nm lists."""
    text = subprocess.check_output(["nm", "-gPA", *arguments], text=True)
    return re.findall(r"^(.+): ([^ @]+)\S* (\w)", text, re.M)


@functools.cache
def references():
    """Pairs of a C file and another whose function or variable it needs.

    A call to a function of the C library does not count as one to our wrapper of it."""
    product = {SOURCE / path: path for path in sources()}
    source_of = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if path := product.get(Path(entry["file"]).resolve()):
            output = re.search(r" -o (\S+)", entry["command"])[1]
            source_of[str(Path(entry["directory"], output))] = path
    in_libc = {name for _, name, _ in symbols("-D", LIBC)}
    definers, users = collections.defaultdict(set), collections.defaultdict(set)
    for output, name, kind in symbols(*source_of):
        if name not in in_libc and kind not in "vw":
            (users if kind == "U" else definers)[name].add(source_of[output])
    pairs = {(user, used) for name in users for user in users[name] for used in definers[name]}
    assert (Path("cli/main.c"), Path("cli/common/command.c")) in pairs
    return pairs


def test_the_architecture_page_lists_every_folder():
    built = re.findall(r"add_subdirectory\((\w+)", (SOURCE / "CMakeLists.txt").read_text())
    assert set(ORDER) == set(built) - {"examples", "tests", "bench"}


def test_each_folder_uses_only_those_above_it():
    def is_allowed(user, used):
        return user == used or (used != "handler" and ORDER.index(used) < ORDER.index(user))
    assert [(user, used) for user, used in includes() | references()
            if not is_allowed(user.parts[0], used.parts[0])] == []


def test_no_files_use_each_other_in_a_circle():
    graph = graphlib.TopologicalSorter()
    for user, used in includes() | references():
        graph.add(user, used)
    graph.prepare()  # raises CycleError, which names the files


def test_a_folder_can_be_taken_in_at_a_glance():
    modules = {path.with_suffix("") for path in sources()}
    counts = collections.Counter(module.parent for module in modules)
    assert [folder for folder in counts if counts[folder] > MODULES_IN_FOLDER_LIMIT] == []
