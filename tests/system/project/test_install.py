"""Every way of installing Faultline and depending on it ends with a readable crash."""

import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

from harness import BUILD, PROGRAMS, SOURCE, crashed_thread

CONSUMER = PROGRAMS / "consumer"
APP = CONSUMER / "app.c"
LINE = 1 + APP.read_text().splitlines().index("    *nowhere = value;")


def run(*command, **options):
    result = subprocess.run([str(word) for word in command], text=True, capture_output=True,
                            **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configure(source, build, *options):
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, *options)
    return build


def trace_of(sandbox, *command, **options):
    result = sandbox.run(*command, **options)
    assert result.returncode == -signal.SIGSEGV, result.stderr
    return result.stderr


def assert_prints_its_line(sandbox, *command, **options):
    trace = trace_of(sandbox, *command, **options)
    assert f"app.c:{LINE}" in trace and "*nowhere = value;" in trace, trace


def assert_prints_names_alone(sandbox, *command, **options):
    trace = trace_of(sandbox, *command, **options)
    assert "fill_in" in trace and "main" in trace and "app.c" not in trace, trace


def install(build, prefix):
    """Like `cmake --install`, which also writes a manifest into a build tree that may be another
    user's."""
    script = (build / "cmake_install.cmake").read_text()
    copy = prefix.with_name("install.cmake")
    copy.write_text(script.replace(f'file(WRITE "{build}/', f'file(WRITE "{prefix.parent}/'))
    run("cmake", f"-DCMAKE_INSTALL_PREFIX={prefix}", "-P", copy)
    return prefix


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    return install(BUILD, folder / "first").rename(folder / "moved here")


def library_folder(prefix):
    return next(prefix.rglob("libfaultline.so")).parent


def pkg_config(prefix, *arguments):
    # pkgconf does not escape the spaces in its own folder's path.
    link = prefix.with_name("link")
    if not link.exists():
        link.symlink_to(prefix)
    folder = link / library_folder(prefix).relative_to(prefix) / "pkgconfig"
    environment = {**os.environ, "PKG_CONFIG_PATH": str(folder)}
    return shlex.split(run("pkg-config", "--cflags", "--libs", *arguments, env=environment))


def compile_app(sandbox, *flags, source=APP):
    (sandbox.directory / "bin").mkdir(exist_ok=True)
    run("gcc", "-g", source, "-o", sandbox.directory / "bin/app", *flags)
    return sandbox.directory / "bin/app"


@pytest.fixture(scope="module")
def found(prefix):
    build = configure(CONSUMER, prefix.with_name("found"), f"-DCMAKE_PREFIX_PATH={prefix}",
                      "-DCOMPONENTS=reports;upload", f"-DEXAMPLES={SOURCE}/examples")
    run("ninja", "-C", build)
    return build


@pytest.mark.parametrize("name", ["shared", "static", "ringed", "ringed-static"])
def test_find_package_in_a_moved_prefix(sandbox, found, name):
    assert_prints_its_line(sandbox, found / name)
    assert ("libfaultline" in run("readelf", "-d", found / name)) == ("static" not in name)
    assert ("__cyg_profile_func_enter" in run("nm", found / name)) == ("ringed" in name)
    assert "fill_in" in sandbox.run(found / "reader").stdout


@pytest.mark.parametrize("modules", ["faultline", "faultline faultline-return-stack"])
@pytest.mark.parametrize("link", ["-pie", "-static", "-static-pie"])
def test_pkg_config_in_a_moved_prefix(sandbox, prefix, modules, link):
    flags = pkg_config(prefix, *modules.split(), *["--static"] * ("static" in link))
    assert_prints_its_line(sandbox, compile_app(sandbox, link, *flags),
                           env={"LD_LIBRARY_PATH": library_folder(prefix)})


def test_throw_sites_in_a_moved_prefix(sandbox, prefix, found):
    programs = [found / "thrower", found / "thrower-static"]
    for module, link in [("faultline-throw-sites", "-Wl,--as-needed"),
                         ("faultline-throw-sites-static", "-static-libstdc++")]:
        programs.append(sandbox.directory / module)
        run("g++", CONSUMER / "thrower.cc", "-o", programs[-1], link,
            *pkg_config(prefix, "faultline", module))
    for program in programs:
        trace = sandbox.run(program, env={"LD_LIBRARY_PATH": library_folder(prefix)}).stderr
        assert "look_up" in trace.partition("Thrown by thread")[2], trace


def test_the_heap_guard_in_a_moved_prefix(sandbox, prefix, found):
    linked = sandbox.directory / "dangling"
    run("gcc", CONSUMER / "dangling.c", "-o", linked,
        *pkg_config(prefix, "faultline", "faultline-heap-guard"))
    for program in (found / "dangling", linked):
        result = sandbox.run(program, env={"LD_LIBRARY_PATH": library_folder(prefix),
                                           "FAULTLINE_HEAP_GUARD": 1})
        assert "drop" in result.stderr.partition("Freed by thread")[2], result.stderr


@pytest.mark.parametrize("module, example", [("reports", "read"), ("upload", "upload")])
def test_pkg_config_for_the_other_libraries(sandbox, prefix, module, example):
    program = compile_app(sandbox, *pkg_config(prefix, f"faultline-{module}"),
                          source=SOURCE / f"examples/{example}_reports.c")
    assert f"[libfaultline-{module}.so.0]" in run("readelf", "-d", program)


def test_the_moved_commands_find_their_parts(sandbox, prefix):
    program = compile_app(sandbox, f"-I{SOURCE}/include", "-Dfaultline_init=getpid")
    assert_prints_its_line(sandbox, prefix / "bin/faultline", "run", "--", program)
    assert sandbox.run(prefix / "bin/faultline", "pack", "latest", "-o", "a.zip").returncode == 0


def test_nothing_installed_leads_back_to_the_build(sandbox, prefix):
    for path in (path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()):
        if path.read_bytes().startswith((b"\x7fELF", b"!<arch>")):
            run("objcopy", "--strip-debug", path, path := sandbox.directory / "stripped")
        for folder in (BUILD, prefix.with_name("first")):
            assert f"{folder}/".encode() not in path.read_bytes()


def test_the_static_library_in_the_build_tree(sandbox):
    program = compile_app(sandbox, f"-I{SOURCE}/include", BUILD / "lib/libfaultline.a")
    assert_prints_its_line(sandbox, program)


def compile_without_a_prefix(sandbox, prefix):
    return compile_app(sandbox, f"-I{SOURCE}/include", library_folder(prefix) / "libfaultline.a")


@pytest.mark.parametrize("folder", ["bin", "libexec/faultline"])
def test_a_reporter_shipped_with_the_program(sandbox, prefix, folder):
    program = compile_without_a_prefix(sandbox, prefix)
    (sandbox.directory / folder).mkdir(parents=True, exist_ok=True)
    (sandbox.directory / folder / "faultline-reporter").write_text(
        "#!/bin/sh\necho the shipped one >&2; echo >&4\n")
    (sandbox.directory / folder / "faultline-reporter").chmod(0o755)
    assert "the shipped one" in trace_of(sandbox, program)
    if os.geteuid() == 0:  # who alone can make a stranger's file
        os.chown(sandbox.directory / folder / "faultline-reporter", 12345, 12345)
        assert "the shipped one" not in trace_of(sandbox, program)


def test_split_debug_files(sandbox, found):
    assert_prints_names_alone(sandbox, found / "split")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", found / "split"))[1]
    assert (found / f"symbols/.build-id/{build_id[:2]}/{build_id[2:]}.debug").exists()
    frame = crashed_thread(sandbox.show("latest", "--symbols", found / "symbols"))["frames"][0]
    assert (frame["function"], frame["line"]) == ("fill_in", LINE)


@pytest.fixture(scope="module")
def fetched(tmp_path_factory):
    """The handler alone, on a machine without pkg-config, in a multiarch layout."""
    folder = tmp_path_factory.mktemp("fetch")
    shutil.copytree(SOURCE, folder / "git", ignore=shutil.ignore_patterns(
        ".git", "build", "build-*", "tests", "bench", "docs", BUILD.name))
    git = ["git", "-C", folder / "git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "-b", "main")
    run(*git, "add", ".")
    run(*git, "commit", "-m", "Everything")
    build = configure(CONSUMER, folder / "build", f"-DFAULTLINE_GIT=file://{folder}/git",
                      "-DFAULTLINE_HANDLER_ONLY=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON",
                      "-DFAULTLINE_INSTALL=ON", "-DCMAKE_INSTALL_LIBDIR=lib/some-linux-gnu",
                      f"-DCMAKE_INSTALL_PREFIX={folder}/unused")
    run("ninja", "-C", build)
    return build


@pytest.mark.parametrize("name", ["shared", "static"])
def test_fetch_content_of_the_handler_alone(sandbox, fetched, name):
    assert_prints_names_alone(sandbox, fetched / name)
    assert len(sandbox.dumps()) == 1
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", library_folder(fetched)
                                                 / "libfaultline.so"))
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]


def test_a_parent_installs_what_its_application_needs(sandbox, fetched):
    run("cmake", fetched, "-UFAULTLINE_INSTALL")
    installed = sandbox.directory / "opt" / "app"
    run("cmake", "--install", fetched, "--prefix", installed)
    assert_prints_names_alone(sandbox, installed / "bin/shared")
    assert {path.name for path in installed.iterdir()} == {"bin", "lib"}
    assert not [*installed.rglob("*.a"), *installed.rglob("*.so"), *installed.rglob("*.cmake")]


def test_a_multiarch_library_folder(sandbox, fetched, prefix):
    run("cmake", fetched, "-DFAULTLINE_INSTALL=ON")
    multiarch = sandbox.directory / "opt" / "prefix"
    run("cmake", "--install", fetched, "--prefix", multiarch)
    assert library_folder(multiarch) == multiarch / "lib/some-linux-gnu"
    shutil.copytree(next(prefix.rglob("faultline-reporter")).parent,
                    multiarch / "libexec/faultline")
    assert_prints_its_line(sandbox, compile_app(sandbox, *pkg_config(multiarch, "faultline")),
                           env={"LD_LIBRARY_PATH": library_folder(multiarch)})


def test_add_subdirectory_leaks_nothing_and_builds_the_reporter(tmp_path):
    build = configure(CONSUMER, tmp_path / "build", f"-DFAULTLINE_FOLDER={SOURCE}",
                      "-DBUILD_TESTING=ON")
    commands = run("ninja", "-C", build, "-t", "commands", "shared").splitlines()
    assert any("libexec/faultline/faultline-reporter" in command for command in commands)
    own = " ".join(command for command in commands if "shared.dir" in command)
    assert "app.c" in own and not re.search("-Wconversion|-fvisibility|gc-sections|-O2", own)
    assert "Total Tests: 0" in run("ctest", "--test-dir", build, "-N")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    assert not list(build.glob("CPack*")) and not (build / "faultline/examples").exists()


def test_a_parent_installs_the_helpers(tmp_path):
    build = configure(CONSUMER, tmp_path / "build", f"-DFETCHCONTENT_SOURCE_DIR_FAULTLINE={SOURCE}",
                      "-DFAULTLINE_GIT=unused")
    # The helpers of the main build stand in, since building them again would take too long.
    shutil.copytree(BUILD / "libexec", build / "_deps/faultline-build/libexec", dirs_exist_ok=True)
    run("cmake", "--install", build / "_deps/faultline-build", "--prefix", tmp_path / "app")
    helpers = {path.name for path in (tmp_path / "app/libexec/faultline").iterdir()}
    assert helpers == {"faultline-reporter", "faultline-upload"}


@pytest.fixture(scope="module")
def packages(prefix):
    """cpack is given a copy of the install script, for the reason that install() has."""
    folder = prefix.with_name("packages")
    folder.mkdir()
    shutil.copy(prefix.with_name("install.cmake"), folder / "cmake_install.cmake")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, "-D",
        f"CPACK_INSTALL_CMAKE_PROJECTS={folder};Faultline;ALL;/", cwd=folder)
    return folder


def test_the_debian_package(sandbox, packages):
    [package] = packages.glob("faultline_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").strip().split(", ")
    names = {entry.split()[0] for entry in depends}
    libraries = {re.match("[a-z]+", name)[0] for name in names}
    assert libraries >= {"libc", "libdw", "libcurl", "libunwind", "libcapstone", "libminizip"}
    run("dpkg-query", "--status", *names)
    run("dpkg-deb", "--extract", package, sandbox.directory / "root")
    prefix = sandbox.directory / "root/usr"
    assert (prefix / "share/man/man1/faultline.1").exists()
    assert_prints_its_line(sandbox, compile_app(sandbox, *pkg_config(prefix, "faultline")),
                           env={"LD_LIBRARY_PATH": library_folder(prefix)})


def test_the_tarball(sandbox, packages):
    run("tar", "-xf", *packages.glob("faultline-*.tar.gz"), "-C", sandbox.directory)
    [prefix] = sandbox.directory.glob("faultline-*")
    flags = pkg_config(prefix, "--static", "faultline")
    assert_prints_its_line(sandbox, compile_app(sandbox, "-static", *flags))
