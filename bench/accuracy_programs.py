"""The programs whose stacks accuracy.py samples: all from Debian, optimized and stripped."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Program:
    name: str
    kind: str
    command: list[str]
    held_out: bool = False  # never looked at while the walker was being tuned


PYTHON = """
import ast, decimal, inspect, json, pickle, re, zlib, argparse
for _ in range(5):
    source = inspect.getsource(argparse)
    tree = ast.parse(source)
    compile(tree, "", "exec")
    words = sorted(re.findall(r"\\w+", ast.unparse(tree)), key=str.lower)
    json.loads(json.dumps({word: [len(word) / 3, word] for word in words}, indent=1))
    zlib.compress(pickle.dumps(tree))
    sum(decimal.Decimal(n).sqrt() for n in range(2000))
"""
PERL = r"""
use Data::Dumper; use Text::Wrap; use Math::BigInt; use Pod::Text;
for (1 .. 30) {
    my %table = map { sprintf("%x", $_ * 7919) => [split //, $_] } 1 .. 300;
    my $text = wrap("", "", sort { $b cmp $a } keys %table);
    $text =~ s/(\d+)/$1 * 2/ge;
    eval Dumper(\%table); Math::BigInt->new(200)->bfac;
}
"""
SQL = """
create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 40000)
insert into t select i, printf('%x', i * 7919 % 10007), i / 7.0 from n;
create index by_b on t(b);
select count(*), json_group_array(s) is null from (select sum(c) s from t group by b order by 1);
select count(*) from t x join t y on x.b = y.b where x.b like '%a%';
update t set b = upper(b) where a % 3 = 0; delete from t where a % 2 = 0; vacuum;
"""
CXX = """
#include <map>
#include <regex>
int count(const std::string &text) {
    std::map<std::string, int> seen;
    return seen[std::regex_replace(text, std::regex("a+"), "b")];
}
"""
CMAKE = """
foreach(i RANGE 6000)
  string(REGEX REPLACE "([0-9])" "<\\\\1>" text "item ${i}")
  math(EXPR n "${i} * 7 % 13")
  if(n GREATER 10 AND NOT text MATCHES "<3>")
    list(APPEND items "${text}")
    list(SORT items)
  endif()
  string(JSON kind TYPE "{\\"a\\": [${n}]}" a)
endforeach()
"""
BASH = """
f() { local -A t; for w in {a..e}{0..9}; do t[$w]=${w^^}; [[ $w =~ [0-4] ]] && ((n += ${#w})); done
      printf -v s '%s,' "${!t[@]}"; case ${s//a/b} in *c*) eval "x=(${s//,/ })";; esac; }
for ((i = 0; i < 300; i++)); do f; done
"""


def list_programs(folder: Path) -> list[Program]:
    """Writes the programs' inputs to the folder."""
    source, script = folder / "input.cc", folder / "input.cmake"
    source.write_text(CXX)
    script.write_text(CMAKE)
    expanded = str(folder / "input.ii")
    subprocess.run(["g++", "-E", source, "-o", expanded], check=True)
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return [
        Program("python3", "C, gcc", ["/usr/bin/python3", "-c", PYTHON]),
        Program("perl", "C, gcc", ["perl", "-e", PERL]),
        Program("sqlite3", "C, gcc", ["sqlite3", ":memory:", SQL]),
        Program("cc1plus", "C++, gcc", [compiler, "-quiet", "-O2", expanded, "-o", "-"]),
        Program("cmake", "C++, gcc", ["cmake", "-P", str(script)]),
        Program("clang", "C++, clang", ["clang++", "-O2", "-S", str(source), "-o", "-"]),
        Program("bash", "C, gcc", ["bash", "-c", BASH], held_out=True),
        Program("gdb", "C++, gcc", ["gdb", "-batch", "-nx", "-ex", "maint expand-symtabs",
                                    "/lib64/ld-linux-x86-64.so.2", "-ex", "info types",
                                    "-ex", "disassemble /s dl_main"], held_out=True),
    ]


LUA = """
local words = {}
for i = 1, 3000 do words[i] = ("%x %5.2f"):format(i * 7919, i / 7):gsub("%d+", string.reverse) end
table.sort(words, function(a, b) return a:upper() < b:upper() end)
for i = 1, 300 do
  local f = load("local t = {} for i = 1, 9 do t[i] = tostring(i * " .. i .. ") end return t")
  table.concat(select(2, pcall(f)), ",")
end
"""


def list_emulated_programs(folder: Path, root: Path, triplet: str) -> list[Program]:
    """Those for which Debian's main archive has debug files, and so CFI, on armhf."""
    tools, source = f"{root}/usr/bin/", Path(__file__).resolve().parents[1]
    assembly = str(folder / "input.s")
    subprocess.run([f"{triplet}-gcc", "-g", "-O1", "-w", "-S", "-o", assembly,
                    source / "tests/programs/victim.c"], check=True)
    return [
        Program("python3", "C, gcc", [tools + "python3.11", "-B", "-c", PYTHON]),
        Program("objdump", "C, gcc", [f"{tools}{triplet}-objdump", "-drT", tools + "lua5.4"]),
        Program("gold", "C++, gcc", [f"{tools}{triplet}-ld.gold", "-r", "-o", "output.o",
                                     "--whole-archive", f"/usr/{triplet}/lib/libc.a"]),
        Program("lua", "C, gcc", [tools + "lua5.4", "-e", LUA]),
        Program("as", "C, gcc", [f"{tools}{triplet}-as", assembly, "-o", "output.o"],
                held_out=True),
        Program("gm", "C, gcc", [tools + "gm", "convert", "-limit", "threads", "1", "logo:",
                                 "-resize", "30%", "-blur", "2", "-colors", "16", "gif:-"],
                held_out=True),
    ]
