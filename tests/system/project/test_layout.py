"""The folders depend on each other only in the order that the architecture page gives."""

import re

from harness import SOURCE

ORDER = re.findall(r"^\| `(\w+)/` \|", (SOURCE / "docs/architecture.md").read_text(), re.MULTILINE)


def folders_used_by(folder):
    texts = [path.read_text() for path in (SOURCE / folder).rglob("*.[ch]")]
    return set(re.findall(r'^#include "(\w+)/', "\n".join(texts), re.MULTILINE))


def test_each_folder_uses_only_those_above_it():
    assert len(ORDER) == 13
    for index, folder in enumerate(ORDER):
        allowed = set(ORDER[:index]) - {"handler"} | {folder}
        assert folder in folders_used_by(folder) <= allowed, folder
