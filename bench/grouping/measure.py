#!/usr/bin/python3
"""Counts the bugs that form exactly one group of their own, across compilers and releases.

A bug is split if its crashes get several signatures, and merged if it shares one with another bug.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import generated
import planted
from subject import RELEASES, Subject, compilers

POINTERS = ["0", "41414141000", "deadbeefdeadbee0"]  # null, unmapped and non-canonical

# For each bug, the builds that gave each signature and title.
Results = dict[int, dict[tuple[str, str], list[str]]]


def build(cache: Path, subject: Subject, release: int, compiler: list[str]) -> Path:
    sources = subject.sources(release)
    key = hashlib.sha256(repr((sources, compiler, subject.flags)).encode()).hexdigest()[:16]
    program = cache / key / "program"
    if not program.exists():
        for name, text in sources.items():
            (program.parent / name).parent.mkdir(parents=True, exist_ok=True)
            (program.parent / name).write_text(text)
        subprocess.run([*compiler, next(iter(sources)), *subject.flags, "-o", "partial"],
                       cwd=program.parent, check=True)
        (program.parent / "partial").rename(program)
    return program


def crash(options: argparse.Namespace, program: Path, bug: int, pointer: str) -> tuple[str, str]:
    """Each crash has a store of its own, which is kept beside the program."""
    store = program.parent / f"store-{bug}"
    environment = {"FAULTLINE_DIR": str(store), "HOME": str(options.cache)}
    if options.regroup and store.exists():
        for resolved in store.glob("*/*.resolved"):
            resolved.unlink()
    else:
        shutil.rmtree(store, ignore_errors=True)
        preload = {"LD_PRELOAD": str(options.build / "lib/libfaultline-preload.so")}
        subprocess.run([program, str(bug), pointer], env=environment | preload,
                       capture_output=True, timeout=120)
    listed = subprocess.check_output([options.build / "bin/faultline", "list", "--json"],
                                     env=environment)
    if not (reports := json.loads(listed)):
        raise SystemExit(f"{program} {bug} {pointer} left no report")
    return reports[0]["signature"], f"{reports[0]['cause']} in {reports[0]['top_frame']}"


def run_subject(options: argparse.Namespace, subject: Subject) -> Results:
    results: Results = defaultdict(lambda: defaultdict(list))
    for index, compiler in enumerate(compilers(subject.language)):
        # Unless all are asked for, each compiler builds each release at one level.
        for release in range(RELEASES) if options.full else [(index + index // 3) % RELEASES]:
            program = build(options.cache, subject, release, compiler)
            for bug in subject.bugs:
                pointer = POINTERS[(bug + release) % len(POINTERS)]
                results[bug][crash(options, program, bug, pointer)].append(str(program))
    return results


def score(subject: Subject, results: Results, verbose: bool) -> list[int]:
    """Returns the numbers of bugs: all, exact, split and merged."""
    signatures = {bug: {signature for signature, _ in found} for bug, found in results.items()}
    split = {bug for bug in results if len(signatures[bug]) > 1}
    merged = {bug for bug in results for other in results
              if other != bug and signatures[bug] & signatures[other]}
    for bug in sorted(split | merged):
        print(f"    {'split' if bug in split else 'merged'}: {bug}, {subject.bugs[bug]}")
        for (signature, title), programs in results[bug].items() if verbose else []:
            print(f"        {signature} {title}: {len(programs)} builds, as {programs[0]}")
    return [len(results), len(results) - len(split | merged), len(split), len(merged)]


def print_row(title: str, counts: list[int]) -> None:
    bugs, exact, split, merged = counts
    print(f"{title:20} {bugs:3} bugs, {exact:3} in one group of their own ({exact / bugs:.1%}), "
          f"{split} split, {merged} merged", flush=True)


def run_part(options: argparse.Namespace, held_out: bool) -> None:
    def survey(subject: Subject) -> str:
        program = build(options.cache, subject, 0, compilers(subject.language)[0])
        return subprocess.check_output([program, "0", "0"], text=True)

    rows = []
    for subject in generated.subjects(held_out) + planted.subjects(held_out, survey):
        if options.only in subject.name:
            rows.append(score(subject, run_subject(options, subject), options.verbose))
            print_row(f"  {subject.name}", rows[-1])
    if rows:
        print_row("held out" if held_out else "tuning", [sum(column) for column in zip(*rows)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="Faultline's build tree")
    parser.add_argument("--part", choices=["tuning", "held-out"])
    parser.add_argument("--only", default="", help="the programs with this in their name")
    parser.add_argument("--full", action="store_true", help="18 builds of each program, not 6")
    parser.add_argument("--regroup", action="store_true", help="use the last run's crashes")
    parser.add_argument("--verbose", action="store_true", help="show the groups of each miss")
    parser.add_argument("--cache", type=Path, help="for the programs; BUILD/grouping by default")
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.cache = (options.cache or options.build / "grouping").resolve()
    os.nice(15)
    for part in [options.part] if options.part else ["tuning", "held-out"]:
        run_part(options, part == "held-out")


if __name__ == "__main__":
    main()
