"""The docs' samples compile, and their commands, targets and links exist."""

import re
import subprocess

import pytest

from harness import LINK_FAULTLINE, SOURCE, command_options

PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])
HEADERS = ["stdio.h", "stdlib.h", "string.h",
           *(f"faultline/{path.name}" for path in SOURCE.glob("include/faultline/*.h"))]
COMPILERS = {"c": "gcc", "cpp": "g++"}


def samples(*languages):
    return [pytest.param(match[1], match[2], id=page.name)
            for page in PAGES
            for match in re.finditer(r"(?ms)^ *```(\w+)\n(.*?)^ *```$", page.read_text())
            if match[1] in languages]


def as_program(sample):
    """A sample is a whole program, or definitions, or statements, or the last two in turn."""
    if re.search(r"\bmain\(", sample):
        return sample
    definitions = re.match(r"(?s)(.*^\}\n|(?:#include.*?\n)*)", sample, re.M)[0]
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    return f"{includes}{definitions}int main(void)\n{{\n{sample[len(definitions):]}}}\n"


@pytest.mark.parametrize("language, sample", samples(*COMPILERS))
def test_code_compiles_and_links(tmp_path, language, sample):
    source = tmp_path / f"sample.{language}"
    source.write_text(as_program(sample))
    subprocess.run([COMPILERS[language], "-Wall", "-Werror", "-Wno-unused", source, "-o",
                    tmp_path / "sample", *LINK_FAULTLINE, "-lfaultline-reports",
                    "-lfaultline-upload"], check=True)


def test_there_are_samples_to_check():
    assert samples("c") and samples("sh") and samples("cmake")


@pytest.mark.parametrize("language, sample", samples("sh", "console"))
def test_commands_and_options_exist(language, sample):
    if language == "console":
        sample = "\n".join(line[2:] for line in sample.splitlines() if line.startswith("$ "))
    uses = re.findall(r"(?:^|\| |&& |bin/)faultline (\w+)(.*?)(?: -- | \| |&&|#|$)", sample, re.M)
    for command, arguments in uses:
        assert set(re.findall(r" (--[a-z-]+)", arguments)) <= set(command_options()[command])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_targets_and_links_exist(page):
    published = (SOURCE / "cmake/Public.cmake").read_text()
    for name in re.findall(r"Faultline::([a-z-]+)", page.read_text()):
        assert f"faultline_publish({name} " in published or f"Faultline::{name} " in published
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
