"""What the libraries export, and what they ask of other libraries."""

import re
import subprocess

import pytest

from harness import BUILD, FAULTLINE, SOURCE

SAFE_TARGETS = ["base/libfaultline-base-safe.a", "unwinder/libfaultline-unwinder-safe.a",
                "report/libfaultline-report-safe.a", "store/libfaultline-store-safe.a",
                "handler/libfaultline-handler-safe.a"]

ASYNC_SIGNAL_SAFE_BY_POSIX = """
    _exit access isatty readlink clock_gettime close fcntl fstat fstatat fsync ftruncate
    geteuid getpid getppid
    kill link lseek lstat memchr memcmp memcpy memmove memset mkdir mkdirat renameat
    nanosleep open openat poll
    pthread_self read rename sigaction sigaddset sigdelset sigemptyset sigismember siglongjmp
    sigpending stat strchr strcmp strcpy strcspn strlen strncmp strnlen strrchr strspn strstr
    unlink unlinkat waitpid write"""
BARE_SYSTEM_CALLS = """
    __clone flock getrlimit memfd_create mmap mprotect mremap
    munmap pipe2 prctl pread prlimit pwrite sched_getaffinity sched_getcpu syscall uname"""
NEITHER_ALLOCATE_NOR_LOCK = """
    __errno_location __sched_cpucount __sigsetjmp __stack_chk_fail _dl_find_object bcmp getauxval
    getenv getpagesize getrusage pthread_getcpuclockid pthread_setcanceltype
    pthread_setcancelstate strerrordesc_np"""
NEVER_CALLED = """
    _GLOBAL_OFFSET_TABLE_ __ehdr_start __abort_msg __libc_stack_end __tsan_init
    abort emulator_is_present environ faultline_return_rings
    faultline_header_path helper_path_build_tree"""
IN_ADDONS = "faultline_throw_sites_recall"
ALLOWED = set(" ".join([ASYNC_SIGNAL_SAFE_BY_POSIX, BARE_SYSTEM_CALLS, NEITHER_ALLOCATE_NOR_LOCK,
                        NEVER_CALLED, IN_ADDONS]).split())

FOR_ADDONS = {"faultline_addon_backtrace"}
WRAPPED = {"pthread_create", "thrd_create"}
WRAPPED_IF_SHARED = WRAPPED | set("""
    dlclose sigaction signal bsd_signal ssignal sysv_signal __sysv_signal sigset sigaltstack
    sigprocmask pthread_sigmask sigsuspend execve execv execvp execvpe execl execle execlp execveat
    fexecve posix_spawn posix_spawnp system popen sigrelse sigsetmask
    abort __assert_fail""".split())


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def symbols(*arguments):
    lines = output_of("nm", "--format=posix", *arguments).splitlines()
    return {line.split()[0].split("@")[0] for line in lines if not line.endswith(":")}


def needed(path):
    return set(re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "--dynamic", path)))


def declared_in(header):
    text = (SOURCE / "include/faultline" / header).read_text()
    return set(re.findall(r"^FAULTLINE_API\s[^(;]*?(\w+)\(", text, re.MULTILINE))


def test_signal_safe_code_calls_only_what_is_allowed():
    archives = [BUILD / target for target in SAFE_TARGETS]
    outside = symbols("--undefined-only", *archives) - symbols("--defined-only", *archives)
    # libunwind, behind live_cfi, is the one exception.
    names = {name.removesuffix("64") for name in outside if not name.startswith("live_cfi_")}
    assert "write" in names and names - ALLOWED == set()


@pytest.mark.parametrize("library, header, more", [
    ("libfaultline.so", "faultline.h", FOR_ADDONS | WRAPPED_IF_SHARED),
    ("libfaultline-preload.so", "faultline.h", FOR_ADDONS | WRAPPED_IF_SHARED |
     {"__gmon_start__", "__sanitizer_on_print", "faultline_preload_retire"}),
    ("libfaultline.a", "faultline.h", FOR_ADDONS | WRAPPED),
    ("libfaultline-reports.so", "reports.h", set()),
    ("libfaultline-upload.so", "upload.h", set()),
])
def test_a_library_exports_its_header_and_no_more(library, header, more):
    table = "--extern-only" if library.endswith(".a") else "--dynamic"
    assert symbols(table, "--defined-only", BUILD / "lib" / library) == declared_in(header) | more


@pytest.mark.parametrize("library", ["libfaultline.so", "libfaultline-preload.so"])
def test_the_handler_needs_only_libc_and_binds_at_once(library):
    assert needed(BUILD / "lib" / library) == {"libc.so.6"}
    assert "BIND_NOW" in output_of("readelf", "--dynamic", BUILD / "lib" / library)


@pytest.mark.parametrize("program", [FAULTLINE, BUILD / "libexec/faultline/faultline-reporter"])
def test_reading_a_report_loads_no_network_library(program):
    assert not [name for name in needed(program) if "curl" in name or "microhttpd" in name]
