"""The planted bugs of the held-out part. Do not read this file while you tune grouping."""

from libraries import CRATES, JSON, Library, Series

# Releases after the first reach the workload, and abort, through tracing functions.
C_SHARED = """
#include <assert.h>
struct item { struct item *next; int references; char name[16]; };
static void traced_abort(void) { fflush(stderr); abort(); }
static void panic_at(const char *file, int line) {
    fprintf(stderr, "BUG at %s:%d\\n", file, line);
    if (@RELEASE) traced_abort();
    abort();
}
#define BUG_ON(test) do { if (test) panic_at(__FILE__, __LINE__); } while (0)
static void run(void);
static void traced(void (*call)(void)) { sink++; call(); sink--; }
static void work(void) { if (@RELEASE) traced(run); else run(); }
"""
CXX_SHARED = C_SHARED + """
#include <map>
#include <stdexcept>
#include <string>
#include <vector>
struct Listener { virtual void changed(int) = 0; std::vector<int> seen; };
"""
RUST_SHARED = """
fn one() -> usize { CALLS.load(SeqCst).min(1) }
fn traced(call: fn()) { call(); CALLS.load(SeqCst); }
fn work() { if @RELEASE > 0 { traced(run) } else { run() } }
"""

THIRD = Series([
    Library("stb_vorbis", "c", "/usr/include/stb", "stb_vorbis.h", C_SHARED + """
#include "stb_vorbis.h"
static void run(void) {
    int channels, rate; short *samples;
    sink = stb_vorbis_decode_filename("/usr/share/sounds/freedesktop/stereo/bell.oga", &channels,
                                      &rate, &samples);
    free(samples);
}
"""),
    Library("stb_ds", "c", "/usr/include/stb", "stb_ds.h", C_SHARED + """
#define STB_DS_IMPLEMENTATION
#include "stb_ds.h"
#define typeof __typeof__
static void run(void) {
    struct { int key, value; } *squares = 0;
    struct { char *key; int value; } *names = 0;
    sh_new_arena(names);
    for (int i = 0; i < 20; i++) {
        char name[8]; sprintf(name, "n%d", i);
        hmput(squares, i, i * i); shput(names, name, i);
    }
    sink = hmget(squares, 3) + shget(names, "n4") + hmdel(squares, 5);
    hmfree(squares); shfree(names);
}
"""),
    Library("jsmn", "c", "/usr/include", "jsmn.h", C_SHARED + f"""
#include "jsmn.h"
static void run(void) {{
    const char *text = {JSON};
    jsmn_parser parser; jsmntok_t tokens[32];
    jsmn_init(&parser); sink = jsmn_parse(&parser, text, strlen(text), tokens, 32);
}}
"""),
    Library("simpleini", "c++", "/usr/include", "SimpleIni.h", CXX_SHARED + r"""
#define SI_IMPLEMENTATION
#define SI_NO_CONVERSION
#include "SimpleIni.h"
static void run() {
    CSimpleIniA ini; ini.LoadData("; note\n[a]\nb = 1\nc = yes\n[d]\ne = f\n");
    ini.SetLongValue("d", "g", ini.GetLongValue("a", "b") + ini.GetBoolValue("a", "c"));
    ini.Delete("a", "b");
    std::string out; ini.Save(out);
}
"""),
    Library("nanoflann", "c++", "/usr/include", "nanoflann.hpp", CXX_SHARED + """
#include "nanoflann.hpp"
struct Cloud {
    size_t kdtree_get_point_count() const { return 50; }
    float kdtree_get_pt(size_t i, size_t axis) const { return i * (axis + 7) % 31; }
    template <class Box> bool kdtree_get_bbox(Box &) const { return false; }
};
static void run() {
    using namespace nanoflann;
    Cloud cloud; float at[] = {3, 4}, distances[3]; uint32_t nearest[3];
    KDTreeSingleIndexAdaptor<L2_Simple_Adaptor<float, Cloud>, Cloud, 2> tree(2, cloud, {4});
    std::vector<std::pair<uint32_t, float>> found;
    sink = tree.knnSearch(at, 3, nearest, distances) + tree.radiusSearch(at, 90, found, {});
}
"""),
    Library("argh", "c++", "/usr/include", "argh.h", CXX_SHARED + """
#include "argh.h"
static void run() {
    const char *words[] = {"tool", "-v", "--jobs", "4", "--scale=2.5", "-3", "file", 0};
    argh::parser line; line.add_params({"-j", "--jobs"}); line.parse(words);
    int jobs; line({"-j", "--jobs"}) >> jobs;
    sink = jobs + line["v"] + line[1].size() + line("scale").str().size();
}
"""),
    Library("httparse", "rust", CRATES, "httparse-1*/src/**/*.rs", RUST_SHARED + r"""
fn run() {
    let text = b"GET /a?b HTTP/1.1\r\nHost: c\r\nAccept: */*\r\n\r\n";
    Request::new(&mut [EMPTY_HEADER; 4]).parse(text).unwrap();
    Response::new(&mut [EMPTY_HEADER; 4]).parse(b"HTTP/1.1 200 OK\r\nAge: 1\r\n\r\n").unwrap();
    parse_chunk_size(b"1f\r\n").unwrap();
}
"""),
    Library("base64", "rust", CRATES, "base64-0*/src/**/*.rs", RUST_SHARED + """
fn run() {
    use std::io::{Read, Write};
    let bytes = decode(encode([7; 100])).unwrap();
    let text = display::Base64Display::with_config(&bytes, URL_SAFE).to_string();
    read::DecoderReader::new(&mut text.as_bytes(), URL_SAFE).read_to_end(&mut vec![]).unwrap();
    write::EncoderWriter::new(vec![], STANDARD).write_all(&bytes).unwrap();
}
"""),
    Library("rustc-demangle", "rust", CRATES, "rustc-demangle-*/src/*.rs", RUST_SHARED + """
fn run() {
    for name in ["_ZN3foo3bar17h05af221e174051e9E", "_RINvNtC3std3mem8align_ofRSjEC3foo",
                 "_RNCNvCs4fqI2P2rA04_3foo4main0B3_"] {
        system::format!("{}", demangle(name));
    }
}
"""),
], {
    "c": ["((struct item *)bad)->references++;",
          "assert(sink < 0 && zero);",
          'sink = strncmp(((struct item *)bad)->name, "@N", zero + 4);',
          "sink = ((struct item *)bad)->next->references + @N;",
          "BUG_ON(zero < @N);",
          "char *volatile p = (char *)malloc(@N); free(p); free(p);",
          "memset(bad, 0, zero + @N);"],
    "c++": ["((Listener *)bad)->changed(@N);",
            'throw std::out_of_range("planted @N");',
            "sink = ((item *)bad)->references + @N;",
            "assert(sink < 0 && zero);",
            "((Listener *)bad)->seen.assign(3, @N);",
            "sink = (std::map<int, int>{{1, 2}}.at(+zero));",
            "BUG_ON(zero < @N);"],
    "rust": ["crate::one().checked_sub(@N + 1).unwrap();",
             "crate::due([0; 4][crate::one() + @N + 3]);",
             '"x@N"[..crate::one()].parse::<u8>().expect("a number");',
             'assert!(crate::one() > @N, "planted");',
             "crate::due([0; 4][crate::one() + 2..crate::one()].len());",
             'panic!("bad state {}", crate::one());',
             "crate::due([0; 4].split_at(crate::one() + @N + 4).0.len());"],
}, bugs=7, lambdas=True)
