"""The built product, and a private place in which to run it."""

import functools
import itertools
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
PROGRAMS = SOURCE / "tests" / "programs"
BUILD = Path(os.environ.get("FAULTLINE_BUILD", SOURCE / "build")).resolve()
FAULTLINE = BUILD / "bin" / "faultline"
PRELOAD = BUILD / "lib" / "libfaultline-preload.so"
LINK_FAULTLINE = [f"-I{SOURCE}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lfaultline"]
LINK_STATICALLY = [f"-I{SOURCE}/include", BUILD / "lib" / "libfaultline.a"]
# scripts/install-packages puts the tools that Debian lacks here.
TOOLS = Path(os.environ.get("FAULTLINE_TOOLS", SOURCE / "build-tools"))
BREAKPAD = TOOLS / "node_modules" / "minidump" / "bin" / "linux-x64"
# Put before a command, this makes it root of a user namespace, unless it is root already.
UNSHARE = ["unshare"] if os.geteuid() == 0 else ["unshare", "--map-root-user"]


def llvm_tool(name):
    """Debian 12's default LLVM is too old for the tests, and later releases have no version 16."""
    return f"{name}-16" if shutil.which(f"{name}-16") else name


def system_library(name):
    return Path(subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip())


LIBC = system_library("libc.so.6")


def find_source(argument):
    """The path of the file in tests/programs that has this name, or else the argument itself."""
    matches = [path for path in PROGRAMS.rglob("*.*") if path.name == argument]
    assert len(matches) <= 1, f"several test programs are named {argument}"
    return matches[0].relative_to(PROGRAMS) if matches else argument


def build_program(output, *arguments, compiler="gcc"):
    """Compiles with optimization and debug information. Names are looked up in tests/programs."""
    flags = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{SOURCE}", "-o", output]
    subprocess.run([compiler, *flags, *map(find_source, arguments)], check=True, cwd=PROGRAMS)
    return output


@functools.cache
def command_options():
    """Each command's long options, as the help lists them."""
    def names(pattern, *command):
        text = subprocess.check_output([FAULTLINE, *command, "--help"], text=True)
        return re.findall(pattern, text, re.M)
    return {command: names(r"^  (?:-., |    )(--[a-z-]+)", command)
            for command in names(r"^  ([a-z][a-z-]*)  ")}


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def crashed_thread(report):
    [thread] = [thread for thread in report["threads"] if thread["crashed"]]
    return thread


def functions(thread):
    return [frame.get("function") for frame in thread["frames"]]


def own_functions(thread, program):
    """Those of one module, without the start-up code, and with recursion listed once."""
    names = [frame["function"] for frame in thread["frames"] if frame["module"] == str(program)]
    return [name for name, _ in itertools.groupby(names) if name != "_start"]


def printed_frames(result):
    """The pc, function and trust of each frame that the handler itself has walked and printed."""
    lines = re.findall(r"^ +#\d+ (0x\w+).*?(?: (\w+)\+0x\w+)?(?: \[([\w-]+)\])?$",
                       result.stderr, re.M)
    return [(int(pc, 16), function, trust or "cfi") for pc, function, trust in lines]


class Sandbox:
    """A home, a store and a cache of its own, and an environment that holds little else."""

    def __init__(self, directory):
        self.directory = directory
        self.store = directory / "store"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(directory),
            "FAULTLINE_DIR": str(self.store),
        }

    def environment_with(self, changes):
        """A value of None removes the variable."""
        merged = {**self.environment, **(changes or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def run(self, *command, env=None, **options):
        defaults = {"cwd": self.directory, "timeout": 60, "text": True, "errors": "surrogateescape"}
        return subprocess.run([str(word) for word in command], env=self.environment_with(env),
                              capture_output=True, **{**defaults, **options})

    def crash(self, *command, env=None, **options):
        """Runs a program with the handler preloaded."""
        return self.run(*command, env={"LD_PRELOAD": PRELOAD, **(env or {})}, **options)

    def own_var_tmp(self, preparation="true"):
        """Put before a command, this keeps its stores of last resort out of the real /var/tmp."""
        spare = self.directory / "var-tmp"
        spare.mkdir(exist_ok=True)
        spare.chmod(0o1777)
        script = f'mount --bind {spare} /var/tmp && {preparation} && exec "$@"'
        return [*UNSHARE, "--mount", "sh", "-c", script, "sh"]

    def faultline(self, *arguments, status=0, **options):
        result = self.run(FAULTLINE, *arguments, **options)
        assert result.returncode == status, result.stderr
        return result

    def dumps(self):
        return sorted(self.store.rglob("*.dmp"))

    def list(self):
        return json.loads(self.faultline("list", "--json").stdout)

    def show(self, report="latest", *arguments):
        return json.loads(self.faultline("show", "--json", *arguments, report).stdout)

    def only_report(self):
        [entry] = self.list()
        return self.show(entry["id"])
