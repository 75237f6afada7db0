"""Programs that are generated from the catalog, with each fault in two or three functions.

Release 1 moves every line, wraps each call and the fatal helpers in tracing functions, and adds a
parameter. Release 2 also puts each fault in a lambda. Callers and template arguments differ too.
"""

import re
import subprocess

import catalog
import catalog_held_out
from subject import Subject, in_lambda

C_START = """
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NOINLINE __attribute__((noinline))
char *volatile bad, text[256] = "text";
volatile int yes = 1, zero, sink;
NOINLINE void traced(void (*call)(void)) { sink++; call(); sink--; }
__attribute__((noreturn)) NOINLINE void traced_abort(void) { fflush(stdout); abort(); }
__attribute__((noreturn)) void die(const char *why) { puts(why); @ABORT(); }
NOINLINE void leave(void) { @ABORT(); }
void give_up(const char *why) { if (why) puts(why); leave(); }
static inline void stop(int code) { sink = code; @ABORT(); }
NOINLINE void halt(void) { __builtin_trap(); }
void require(int holds, const char *why) { if (!holds) die(why); }
void kill_self(void) { fflush(stdout); raise(SIGABRT); }
void shut_down(const char *format, ...) {
    va_list list; va_start(list, format); vprintf(format, list); va_end(list);
    for (int i = 0; i < yes; i++) fflush(stdout);
    if (getenv("NO_CORE")) _Exit(1);
    @ABORT();
}
"""
CXX_START = """
#include <absl/base/internal/raw_logging.h>
#include <absl/status/statusor.h>
#include <glog/logging.h>
#include <QtGlobal>
#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <vector>
std::vector<int> numbers(2);
std::function<void()> job;
struct Task { virtual void run() = 0; };
[[noreturn]] void reject(const char *why) { throw std::invalid_argument(why); }
struct Fatal { std::ostringstream stream; ~Fatal() { puts(stream.str().c_str()); @ABORT(); } };
"""
C_MAIN = """
int main(int count, char **words) {
    bad = (char *)strtoull(words[2], 0, 16);
    void (*volatile entries[])(void) = { @ENTRIES };
    @CALL(entries[atoi(words[1]) - 1]);
    return sink;
}
"""
RUST_START = """
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
static VALUE: AtomicUsize = AtomicUsize::new(0);
fn keep(value: usize) { VALUE.store(value, SeqCst) }
#[inline(never)] fn yes() -> usize { std::env::args().count() - 2 }
fn bad() -> usize { usize::from_str_radix(&std::env::args().nth(2).unwrap(), 16).unwrap() }
fn nothing() -> Option<usize> { yes().checked_sub(2) }
#[inline(never)] fn traced(call: fn()) { keep(1); call(); keep(2) }
fn abort() -> ! { std::process::abort() }
fn traced_abort() -> ! { keep(3); abort() }
fn die(why: &str) -> ! { println!("{}", why); @ABORT() }
trait Task { fn run(&self); }
"""
RUST_MAIN = """
fn main() {
    let entries: Vec<fn()> = vec![@ENTRIES];
    @CALL(entries[std::env::args().nth(1).unwrap().parse::<usize>().unwrap() - 1])
}
"""
STARTS = {"c": C_START + "#include <glib.h>\n", "c++": C_START + CXX_START, "rust": RUST_START}
FILES = {"c": "main.c", "c++": "main.cc", "rust": "main.rs"}
PACKAGES = {"c": ["glib-2.0"], "c++": ["libglog", "absl_statusor", "Qt5Core"]}


def write_bug(language: str, release: int, fault: str, shape: tuple[str, str]) -> str:
    """The bug's function, and a caller named `entry@N`."""
    definition, call = shape
    is_rust = language == "rust"
    start, _, fault = fault.rpartition("@THEN ")
    if release == 2:
        fault = in_lambda(language, fault)
    caller = ["load", "handle", "dispatch"][release] + "@N"
    callers = (f"fn {caller}() {{ {call} keep(@N) }} fn entry@N() {{ {caller}() }}" if is_rust else
               f"void {caller}(void) {{ {call} sink++; }} void entry@N(void) {{ {caller}(); }}")
    parameter = ", extra: u8" if is_rust else ", char extra"
    return (f"{start}{definition}\n{callers}\n".replace("@BODY", "\n" * release + fault + "\n")
            .replace("@PARAM", parameter if release else "")
            .replace("@ARG", ", 1" if release else "")
            .replace("@VALUE", ["1", "2.5", "'c'"][release]))


def write_program(language: str, release: int, start: str,
                  bugs: list[tuple[str, tuple[str, str]]]) -> str:
    """The bugs are reached through a table, so that no compiler mixes their code in main."""
    text = "\n" * 7 * release + STARTS[language] + start
    for number, (fault, shape) in enumerate(bugs, 1):
        text += write_bug(language, release, fault, shape).replace("@N", str(number))
    text += RUST_MAIN if language == "rust" else C_MAIN
    text = text.replace("@ENTRIES", ", ".join(f"entry{n + 1}" for n in range(len(bugs))))
    text = re.sub(r"@CALL\((.*)\)", r"traced(\1)" if release else r"\1()", text)
    return text.replace("@ABORT", "traced_abort" if release else "abort")


def generate(language: str, suffix: str, parts: catalog.Catalog, held_out: bool) -> Subject:
    shapes = list(parts.shapes)
    faults = [name for name in parts.faults for _ in range(parts.uses)]
    pairs = [(fault, shapes[index % len(shapes)]) for index, fault in enumerate(faults)]
    bugs = [(parts.faults[fault], parts.shapes[shape]) for fault, shape in pairs]
    flags = [] if language == "rust" else ["-fPIC", *subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", *PACKAGES[language]], text=True).split()]
    return Subject(f"generated-{language}{suffix}", language, held_out,
                   {number: ", ".join(pair) for number, pair in enumerate(pairs, 1)},
                   lambda release: {FILES[language]:
                                    write_program(language, release, parts.start, bugs)},
                   flags + parts.flags + (["-std=c++17"] if language == "c++" else []))


def subjects(held_out: bool) -> list[Subject]:
    series = ({"-5": [catalog_held_out.C, catalog_held_out.CXX, catalog_held_out.RUST]} if held_out
              else {"-1": [catalog.C, catalog.CXX, catalog.RUST],
                    "-2": [catalog.C_MORE, catalog.CXX_MORE, catalog.RUST_MORE],
                    "-3": [catalog.C_THIRD, catalog.CXX_THIRD, catalog.RUST_THIRD],
                    "-4": [catalog.C_FOURTH, catalog.CXX_FOURTH, catalog.RUST_FOURTH]})
    return [generate(language, suffix, parts, held_out)
            for suffix, catalogs in series.items()
            for language, parts in zip(["c", "c++", "rust"], catalogs)]
