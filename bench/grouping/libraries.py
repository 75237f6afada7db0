"""The libraries in which bugs are planted, their workloads and the faults that they get."""

from dataclasses import dataclass


@dataclass
class Library:
    name: str
    language: str
    folder: str
    files: str  # a pattern, for those in the folder that get bugs
    workload: str
    flags: tuple[str, ...] = ()


@dataclass
class Series:
    libraries: list[Library]
    faults: dict[str, list[str]]  # by language; @N is the bug's number
    bugs: int  # in each library, if its workload reaches that many functions
    lambdas: bool = False  # release 2 puts each fault in a lambda


CRATES = "/usr/share/cargo/registry"
C_FAULTS = ["**(int *volatile *)&bad = 1;", "sink = strlen(bad);", 'die("planted @N");', "abort();",
            "sink /= zero;"]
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

FIRST = Series([
    Library("stb_image_write", "c", "/usr/include/stb", "stb_image_write.h",
            '#define STB_IMAGE_WRITE_IMPLEMENTATION\n#include "stb_image_write.h"\n#define LOAD\n'
            + IMAGE),
    Library("picojson", "c++", "/usr/include", "picojson.h", f"""
#include "picojson.h"
static void work() {{ picojson::value v; picojson::parse(v, {JSON}); sink = v.serialize().size(); }}
"""),
    Library("json", "rust", CRATES, "json-*/src/**/*.rs",
            f"fn work() {{ let v = parse({JSON}).unwrap(); v.dump(); v.pretty(2); }}"),
    Library("stb_image", "c", "/usr/include/stb", "stb_image.h", """
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>
#define STB_IMAGE_IMPLEMENTATION
#include "stb_image.h"
#define LOAD { int x, y, n; free(stbi_load_from_memory(file, size, &x, &y, &n, 4)); }
""" + IMAGE),
    Library("rapidjson", "c++", "/usr/include", "rapidjson/**/*.h", f"""
#include "rapidjson/document.h"
#include "rapidjson/writer.h"
static void work() {{
    rapidjson::Document document; document.Parse({JSON});
    rapidjson::StringBuffer out; rapidjson::Writer<rapidjson::StringBuffer> writer(out);
    document.Accept(writer);
}}
"""),
    Library("xmlparser", "rust", CRATES, "xmlparser-*/src/*.rs", """
fn work() {
    let text = "<?xml version='1.0'?><!DOCTYPE a><a b='c'><!--d--><![CDATA[e]]>f<?g h?></a>";
    for token in Tokenizer::from(text) { token.unwrap(); }
}
"""),
    Library("stb_image_resize", "c", "/usr/include/stb", "stb_image_resize.h", """
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include "stb_image_resize.h"
static unsigned char from[8 * 8 * 4], to[12 * 12 * 4];
static void work(void) {
    stbir_resize_uint8(from, 8, 8, 0, to, 12, 12, 0, 4);
    stbir_resize_uint8_srgb(from, 8, 8, 0, to, 3, 3, 0, 4, 3, 0);
}
"""),
    Library("rapidxml", "c++", "/usr/include/rapidxml", "rapidxml.hpp", """
#include "rapidxml.hpp"
static void work() {
    char text[] = "<?xml version='1.0'?><a b='c&amp;'><!--d--><![CDATA[e]]>f<g/></a>";
    rapidxml::xml_document<> document; document.parse<rapidxml::parse_full>(text);
    sink = document.first_node("a")->first_attribute("b")->value_size();
}
"""),
    Library("glob", "rust", CRATES, "glob-*/src/lib.rs", """
fn work() {
    Pattern::new(&Pattern::escape("a*")).unwrap().matches_path(Path::new("a*"));
    "[a-c]?*.[!x]".parse::<Pattern>().unwrap().matches("abc.d");
    for path in glob("/usr/share/cargo/*/glob*/src/*.rs").unwrap() { path.unwrap(); }
}
"""),
], {"c": C_FAULTS, "c++": C_FAULTS,
    "rust": ['panic!("planted @N");', "crate::nothing().unwrap();", "crate::die();"]}, bugs=12)

SECOND = Series([
    Library("stb_truetype", "c", "/usr/include/stb", "stb_truetype.h", C_FATAL + """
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
    Library("xxhash", "c", "/usr/include", "xxhash.h", C_FATAL + """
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
    Library("cpptoml", "c++", "/usr/include", "cpptoml.h", r"""
#include <cassert>
#include "cpptoml.h"
static void work() {
    std::stringstream in("a = 'b'\n[c.d]\ne = [1, 2]\nf = 2.5\n[[g]]\nh = true\ni = 2020-01-02\n");
    auto table = cpptoml::parser(in).parse();
    std::ostringstream out; out << *table;
    sink = *table->get_qualified_as<double>("c.d.f");
}
"""),
    Library("tclap", "c++", "/usr/include", "tclap/*.h", """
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
    Library("semver", "rust", CRATES, "semver-1*/src/*.rs",
            RUST_COUNT + """
fn work() {
    let version = Version::parse("1.2.3-alpha.1+build.20200102").unwrap();
    for text in [">=1.2.3-alpha, <1.8", "~1.2", "^1.0.1", "1.*"] {
        let wanted = VersionReq::parse(text).unwrap();
        system::format!("{} {} {}", version, wanted, wanted.matches(&version));
    }
}
"""),
    Library("humantime", "rust", CRATES, "humantime-2*/src/*.rs",
            RUST_COUNT + """
fn work() {
    let span: Duration = "2years 3h 15min 20ms".parse().unwrap();
    let time: Timestamp = "2020-02-29 12:30:00".parse().unwrap();
    let later = parse_rfc3339("2021-01-02T03:04:05Z").unwrap() + *span;
    format!("{} {} {}", span, time, format_rfc3339_millis(later));
}
"""),
], {
    "c": ["sink = ((int *)bad)[5];", "((long *)bad)[2] = @N;", "assert(zero == @N);",
          "memmove(bad + 8, __FILE__, zero + 4);", 'fatal("bad state %d", @N);'],
    "c++": ["sink = ((int *)bad)[5];", '((std::string *)bad)->append("@N");', "assert(zero == @N);",
            'throw std::logic_error("planted @N");', "(*(std::ostream **)bad)->flush();"],
    "rust": ["crate::due([1, 2][crate::count() + @N]);", 'crate::nothing().expect("planted @N");',
             "assert_ne!(crate::count(), crate::count());", 'unreachable!("planted @N");',
             "crate::due(@N % (crate::count() / 99));"],
}, bugs=10)
