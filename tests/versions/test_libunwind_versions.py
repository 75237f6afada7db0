"""A handler that is built against one version of libunwind works with every other.

scripts/systems/libunwind runs this, with the folder of each version in LIBUNWIND_PREFIXES."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import SOURCE, Sandbox, build_program, printed_frames

NAME = "libunwind-x86_64.so.8"
PREFIXES = {Path(path).name: Path(path) for path in os.environ["LIBUNWIND_PREFIXES"].split(":")}


@pytest.fixture(scope="module", params=PREFIXES)
def handler(request, tmp_path_factory):
    """A build with that version's headers, which finds no libunwind by itself."""
    build = tmp_path_factory.mktemp("build")
    subprocess.run(["cmake", "-S", SOURCE, "-B", build, "-GNinja", "-DFAULTLINE_WERROR=ON",
                    "-DFAULTLINE_HANDLER_ONLY=ON", "-DFAULTLINE_LIBUNWIND_PATH=/nowhere",
                    "-DCMAKE_BUILD_TYPE=Release",
                    f"-DCMAKE_C_FLAGS=-isystem {PREFIXES[request.param]}/include"], check=True)
    subprocess.run(["ninja", "-C", build, "faultline"], check=True)
    link = [f"-I{SOURCE}/include", f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lfaultline"]
    build_program(build / "backtraces", "backtraces.c", *link)
    build_program(build / "victim", "victim.c", "start_handler.c", *link)
    return build


@pytest.mark.parametrize("version", PREFIXES)
def test_every_frame_is_found_by_cfi(tmp_path, handler, version):
    sandbox = Sandbox(tmp_path)
    (tmp_path / NAME).symlink_to(PREFIXES[version] / "lib" / NAME)
    env = {"LD_LIBRARY_PATH": tmp_path}
    for scenario in "shapes", "signals", "fibers", "threads", "wild":
        result = sandbox.run(handler / "backtraces", scenario, env=env)
        assert (result.returncode, result.stderr) == (0, ""), scenario
    trusts = [trust for _, _, trust in
              printed_frames(sandbox.run(handler / "victim", "callback", env=env))]
    assert len(trusts) >= 9 and set(trusts[1:]) == {"cfi"}


def test_without_the_library_it_walks_by_the_code(tmp_path, handler):
    frames = printed_frames(Sandbox(tmp_path).run(handler / "victim", "null"))
    assert [function for _, function, _ in frames[:5]] == "fault do_null middle outer main".split()
    assert "cfi" not in [trust for _, _, trust in frames]
