"""A program with numbered bugs, and the ways in which it is built."""

from collections.abc import Callable
from dataclasses import dataclass, field

RELEASES = 3


@dataclass
class Subject:
    """It runs as `program BUG POINTER`, where POINTER is the value of any bad pointer, in hex."""
    name: str
    language: str  # "c", "c++" or "rust"
    held_out: bool  # its results were not looked at while grouping was tuned
    bugs: dict[int, str]  # a description of each, by number
    sources: Callable[[int], dict[str, str]]  # a release's files by name, the main one first
    flags: list[str] = field(default_factory=list)


def compilers(language: str) -> list[list[str]]:
    """Six commands: two compilers, or for Rust two manglings, at three levels each."""
    if language == "rust":
        manglings: list[list[str]] = [[], ["-Csymbol-mangling-version=v0"]]
        return [["/usr/bin/rustc", "-g", "--edition=2018", "--cap-lints=allow", "-Cpanic=abort",
                 *mangling, *level]
                for mangling in manglings
                for level in (["-Copt-level=0"], ["-Copt-level=2"], ["-Copt-level=2", "-Clto"])]
    names = ["gcc", "clang"] if language == "c" else ["g++", "clang++"]
    return [[name, "-g", "-w", "-pthread", *level]
            for name in names for level in (["-O0"], ["-O2"], ["-O2", "-flto"])]


def in_lambda(language: str, statements: str) -> str:
    """C has no lambdas, and keeps the statements as they are."""
    return {"c": statements, "c++": f"[&] {{ {statements} }}();",
            "rust": f"(|| {{ {statements} }})();"}[language]
