"""Bugs planted in copies of libraries that Debian installs as source.

A first build finds the functions that a workload reaches, and a seeded choice of those gets one
fault each. Each release moves the lines, and fails at another call of the function.
"""

import random
import re
from collections.abc import Callable
from pathlib import Path

import libraries_held_out
from libraries import FIRST, SECOND, Library, Series
from subject import Subject, in_lambda

C_FUNCTION = re.compile(
    r"^[ \t]*(?!(?:if|else|for|while|switch|do|case|return|constexpr)\b)"
    r"\w[\w:<>,*&~ ]*[ *&:](?!(?:if|for|while|switch|catch)\b)(~?\w+) ?\([^;{}()]*\)(?: const)?"
    r"\s*\{", re.M)
RUST_FUNCTION = re.compile(r"^ *(?:pub(?:\(crate\))? )?fn (\w+)[^;{]*\{", re.M)

# `due` is true at the chosen call of the chosen function. Bug 0 prints each call instead.
C_START = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static char *volatile bad;
static volatile int bug, calls, sink, zero;
static int due(int n) { if (!bug) printf("%d\\n", n); return n == bug && calls++ == @RELEASE; }
static void die(const char *why) { puts(why); abort(); }
"""
C_MAIN = """
int main(int count, char **words) {
    bug = atoi(words[1]);
    bad = (char *)strtoull(words[2], 0, 16);
    for (int round = 0; round < 3; round++) work();
}
"""
RUST_MAIN = """
extern crate std as system;
use system::sync::atomic::{AtomicUsize, Ordering::SeqCst};
static BUG: AtomicUsize = AtomicUsize::new(0);
static CALLS: AtomicUsize = AtomicUsize::new(0);
fn due(n: usize) -> bool {
    if BUG.load(SeqCst) == 0 { system::println!("{}", n) }
    n == BUG.load(SeqCst) && CALLS.fetch_add(1, SeqCst) == @RELEASE
}
fn nothing() -> Option<usize> { CALLS.load(SeqCst).checked_sub(99) }
fn die() -> ! { system::process::abort() }
fn main() {
    BUG.store(system::env::args().nth(1).unwrap().parse().unwrap(), SeqCst);
    for _ in 0..3 { work() }
}
"""


def plant(library: Library, release: int, faults: dict[int, str] | None,
          names: dict[int, str]) -> dict[str, str]:
    """Without faults, every function gets a probe. Fills `names` with all that could have one."""
    is_rust = library.language == "rust"
    names.clear()

    def insert(match: re.Match[str]) -> str:
        number = len(names) + 1
        names[number] = match[1]
        if faults is not None and number not in faults:
            return match[0]
        due = f"crate::due({number})" if is_rust else f"(due({number}))"
        return f"{match[0]} if {due} {{ {faults[number] if faults else ''} }}"

    files = {}
    for path in sorted(Path(library.folder).glob(library.files)):
        name = str(path.relative_to(library.folder)).split("/src/")[-1]
        text = (RUST_FUNCTION if is_rust else C_FUNCTION).sub(insert, path.read_text())
        files[name] = "\n" * 5 * release + text
    main = (files.pop("lib.rs") + library.workload + RUST_MAIN if is_rust else
            C_START + library.workload + C_MAIN)
    name = {"c": "main.c", "c++": "main.cc", "rust": "main.rs"}[library.language]
    return {name: main.replace("@RELEASE", str(release)), **files}


def choose_bugs(library: Library, series: Series, held_out: bool,
                survey: Callable[[Subject], str]) -> Subject:
    names: dict[int, str] = {}
    flags = ['--cfg=feature="std"'] if library.language == "rust" else ["-lm", *library.flags]
    probed = Subject(library.name, library.language, held_out, {},
                     lambda release: plant(library, release, None, names), flags)
    reached = sorted(set(map(int, survey(probed).split())))
    kinds = series.faults[library.language]
    chosen = random.Random(library.name).sample(reached, min(series.bugs, len(reached)))
    faults = {number: kinds[index % len(kinds)].replace("@N", str(number))
              for index, number in enumerate(chosen)}

    def sources(release: int) -> dict[str, str]:
        wrapped = {number: in_lambda(library.language, fault) for number, fault in faults.items()}
        return plant(library, release, wrapped if series.lambdas and release == 2 else faults, {})

    return Subject(library.name, library.language, held_out,
                   {number: f"{fault} in {names[number]}" for number, fault in faults.items()},
                   sources, flags)


def subjects(held_out: bool, survey: Callable[[Subject], str]) -> list[Subject]:
    """`survey` builds a subject, and returns what it prints for bug 0."""
    return [choose_bugs(library, series, held_out, survey)
            for series in ([libraries_held_out.THIRD] if held_out else [FIRST, SECOND])
            for library in series.libraries]
