"""Bugs planted in copies of libraries that Debian installs as source.

A first build finds the functions that a workload reaches, and a seeded choice of those gets one
fault each. Each release moves the lines, and fails at another call of the function.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from subject import Subject

C_FUNCTION = re.compile(
    r"^[ \t]*(?!(?:if|else|for|while|switch|do|case|return|constexpr)\b)"
    r"\w[\w:<>,*&~ ]*[ *&:](?!(?:if|for|while|switch|catch)\b)(~?\w+) ?\([^;{}()]*\)(?: const)?"
    r"\s*\{", re.M)
RUST_FUNCTION = re.compile(r"^ *(?:pub(?:\(crate\))? )?fn (\w+)[^;{]*\{", re.M)
C_FAULTS = ["**(int *volatile *)&bad = 1;", "sink = strlen(bad);", 'die("planted @N");', "abort();",
            "sink /= zero;"]
RUST_FAULTS = ['panic!("planted @N");', "crate::nothing().unwrap();", "crate::die();"]
HELD_OUT_FAULTS = {
    "c": ["sink = ((int *)bad)[5];", "((long *)bad)[2] = @N;", "assert(zero == @N);",
          "memmove(bad + 8, __FILE__, zero + 4);", 'fatal("bad state %d", @N);'],
    "c++": ["sink = ((int *)bad)[5];", '((std::string *)bad)->append("@N");', "assert(zero == @N);",
            'throw std::logic_error("planted @N");', "(*(std::ostream **)bad)->flush();"],
    "rust": ["crate::due([1, 2][crate::count() + @N]);", 'crate::nothing().expect("planted @N");',
             "assert_ne!(crate::count(), crate::count());", 'unreachable!("planted @N");',
             "crate::due(@N % (crate::count() / 99));"],
}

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
C_FATAL = """
#include <assert.h>
#include <stdarg.h>
static void flush_and_abort(void) { fflush(0); abort(); }
static void fatal(const char *format, ...) {
    va_list list; va_start(list, format); vfprintf(stderr, format, list); va_end(list);
    if (@RELEASE) flush_and_abort(); else abort();
}
"""
RUST_COUNT = "fn count() -> usize { CALLS.load(SeqCst) }"
JSON = r'"{\"a\": [1, 2.5e3, true, null], \"b\": {\"c\": \"\\u00e9\\n\"}}"'
IMAGE = """
static unsigned char pixels[16 * 16 * 3], file[1 << 16];
static int size;
static void put(void *to, void *bytes, int n) { memcpy(file + size, bytes, n); size += n; }
static void work(void) {
    for (int i = 0; i < sizeof pixels; i++) pixels[i] = i * i / 7;
    size = 0; stbi_write_png_to_func(put, 0, 16, 16, 3, pixels, 0); LOAD;
    size = 0; stbi_write_jpg_to_func(put, 0, 16, 16, 3, pixels, 90); LOAD;
    size = 0; stbi_write_bmp_to_func(put, 0, 16, 16, 3, pixels); LOAD;
    size = 0; stbi_write_tga_to_func(put, 0, 16, 16, 3, pixels);
}
"""


@dataclass
class Library:
    name: str
    language: str
    held_out: bool
    folder: str
    files: str  # a pattern, for those in the folder that get bugs
    workload: str
    flags: tuple[str, ...] = ()


LIBRARIES = [
    Library("stb_image_write", "c", False, "/usr/include/stb", "stb_image_write.h",
            '#define STB_IMAGE_WRITE_IMPLEMENTATION\n#include "stb_image_write.h"\n#define LOAD\n'
            + IMAGE),
    Library("picojson", "c++", False, "/usr/include", "picojson.h", f"""
#include "picojson.h"
static void work() {{ picojson::value v; picojson::parse(v, {JSON}); sink = v.serialize().size(); }}
"""),
    Library("json", "rust", False, "/usr/share/cargo/registry", "json-*/src/**/*.rs",
            f"fn work() {{ let v = parse({JSON}).unwrap(); v.dump(); v.pretty(2); }}"),
    Library("stb_image", "c", False, "/usr/include/stb", "stb_image.h", """
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>
#define STB_IMAGE_IMPLEMENTATION
#include "stb_image.h"
#define LOAD { int x, y, n; free(stbi_load_from_memory(file, size, &x, &y, &n, 4)); }
""" + IMAGE),
    Library("rapidjson", "c++", False, "/usr/include", "rapidjson/**/*.h", f"""
#include "rapidjson/document.h"
#include "rapidjson/writer.h"
static void work() {{
    rapidjson::Document document; document.Parse({JSON});
    rapidjson::StringBuffer out; rapidjson::Writer<rapidjson::StringBuffer> writer(out);
    document.Accept(writer);
}}
"""),
    Library("xmlparser", "rust", False, "/usr/share/cargo/registry", "xmlparser-*/src/*.rs", """
fn work() {
    let text = "<?xml version='1.0'?><!DOCTYPE a><a b='c'><!--d--><![CDATA[e]]>f<?g h?></a>";
    for token in Tokenizer::from(text) { token.unwrap(); }
}
"""),
    Library("stb_image_resize", "c", False, "/usr/include/stb", "stb_image_resize.h", """
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include "stb_image_resize.h"
static unsigned char from[8 * 8 * 4], to[12 * 12 * 4];
static void work(void) {
    stbir_resize_uint8(from, 8, 8, 0, to, 12, 12, 0, 4);
    stbir_resize_uint8_srgb(from, 8, 8, 0, to, 3, 3, 0, 4, 3, 0);
}
"""),
    Library("rapidxml", "c++", False, "/usr/include/rapidxml", "rapidxml.hpp", """
#include "rapidxml.hpp"
static void work() {
    char text[] = "<?xml version='1.0'?><a b='c&amp;'><!--d--><![CDATA[e]]>f<g/></a>";
    rapidxml::xml_document<> document; document.parse<rapidxml::parse_full>(text);
    sink = document.first_node("a")->first_attribute("b")->value_size();
}
"""),
    Library("glob", "rust", False, "/usr/share/cargo/registry", "glob-*/src/lib.rs", """
fn work() {
    Pattern::new(&Pattern::escape("a*")).unwrap().matches_path(Path::new("a*"));
    "[a-c]?*.[!x]".parse::<Pattern>().unwrap().matches("abc.d");
    for path in glob("/usr/share/cargo/*/glob*/src/*.rs").unwrap() { path.unwrap(); }
}
"""),
    Library("stb_truetype", "c", True, "/usr/include/stb", "stb_truetype.h", C_FATAL + """
#define STB_TRUETYPE_IMPLEMENTATION
#include "stb_truetype.h"
static unsigned char file[1 << 21], atlas[128 * 128];
static void work(void) {
    FILE *in = fopen("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf", "rb");
    fread(file, 1, sizeof file, in); fclose(in);
    stbtt_fontinfo font; stbtt_InitFont(&font, file, stbtt_GetFontOffsetForIndex(file, 0));
    sink = stbtt_GetCodepointKernAdvance(&font, 'A', 'V');
    stbtt_bakedchar letters[4]; stbtt_BakeFontBitmap(file, 0, 20, atlas, 128, 128, 'a', 4, letters);
}
"""),
    Library("xxhash", "c", True, "/usr/include", "xxhash.h", C_FATAL + """
#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include "xxhash.h"
static char input[2000];
static void work(void) {
    XXH64_state_t *state = XXH64_createState(); XXH64_reset(state, 1);
    for (size_t size = zero + 2; size < sizeof input; size *= 3) {
        sink = XXH32(input, size, 1) + XXH64(input, size, 1) + XXH3_64bits(input, size);
        XXH64_update(state, input, size);
    }
    sink = XXH64_digest(state); XXH64_freeState(state);
}
"""),
    Library("cpptoml", "c++", True, "/usr/include", "cpptoml.h", r"""
#include <cassert>
#include "cpptoml.h"
static void work() {
    std::stringstream in("a = 'b'\n[c.d]\ne = [1, 2]\nf = 2.5\n[[g]]\nh = true\ni = 2020-01-02\n");
    auto table = cpptoml::parser(in).parse();
    std::ostringstream out; out << *table;
    sink = *table->get_qualified_as<double>("c.d.f");
}
"""),
    Library("tclap", "c++", True, "/usr/include", "tclap/*.h", """
#include <cassert>
#include "tclap/CmdLine.h"
static void work() {
    TCLAP::CmdLine line("a tool", ' ', "1.0");
    TCLAP::ValueArg<int> jobs("j", "jobs", "how many", true, 1, "count", line);
    TCLAP::SwitchArg quiet("q", "quiet", "say less", line);
    TCLAP::MultiArg<std::string> paths("I", "include", "where", false, "path", line);
    std::vector<std::string> words{"tool", "--jobs", "4", "-q", "-I", "a", "-I", "b"};
    line.parse(words);
    sink = jobs.getValue() + quiet.getValue() + paths.getValue().size();
}
""", ("-I.",)),
    Library("semver", "rust", True, "/usr/share/cargo/registry", "semver-1*/src/*.rs",
            RUST_COUNT + """
fn work() {
    let version = Version::parse("1.2.3-alpha.1+build.20200102").unwrap();
    for text in [">=1.2.3-alpha, <1.8", "~1.2", "^1.0.1", "1.*"] {
        let wanted = VersionReq::parse(text).unwrap();
        system::format!("{} {} {}", version, wanted, wanted.matches(&version));
    }
}
"""),
    Library("humantime", "rust", True, "/usr/share/cargo/registry", "humantime-2*/src/*.rs",
            RUST_COUNT + """
fn work() {
    let span: Duration = "2years 3h 15min 20ms".parse().unwrap();
    let time: Timestamp = "2020-02-29 12:30:00".parse().unwrap();
    let later = parse_rfc3339("2021-01-02T03:04:05Z").unwrap() + *span;
    format!("{} {} {}", span, time, format_rfc3339_millis(later));
}
"""),
]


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


def choose_bugs(library: Library, survey: Callable[[Subject], str]) -> Subject:
    names: dict[int, str] = {}
    flags = ['--cfg=feature="std"'] if library.language == "rust" else ["-lm", *library.flags]
    probed = Subject(library.name, library.language, library.held_out, {},
                     lambda release: plant(library, release, None, names), flags)
    reached = sorted(set(map(int, survey(probed).split())))
    kinds = RUST_FAULTS if library.language == "rust" else C_FAULTS
    if library.held_out:
        kinds = HELD_OUT_FAULTS[library.language]
    chosen = random.Random(library.name).sample(reached, 10 if library.held_out else 12)
    faults = {number: kinds[index % len(kinds)].replace("@N", str(number))
              for index, number in enumerate(chosen)}
    return Subject(library.name, library.language, library.held_out,
                   {number: f"{fault} in {names[number]}" for number, fault in faults.items()},
                   lambda release: plant(library, release, faults, {}), flags)


def subjects(held_out: bool, survey: Callable[[Subject], str]) -> list[Subject]:
    """`survey` builds a subject, and returns what it prints for bug 0."""
    return [choose_bugs(library, survey) for library in LIBRARIES if library.held_out == held_out]
