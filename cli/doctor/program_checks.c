#include "cli/doctor/checks.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/doctor/binary.h"
#include "cli/doctor/libraries.h"
#include "symbolizer/elf/build_id.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define LINK_ADVICE "Link with -lfaultline and call faultline_init(NULL) at the start of main."
#define STATIC_ADVICE LINK_ADVICE " Or start it with `faultline run --ptrace -- PROGRAM`."

struct program {
    struct doctor *doctor;
    const char *path;
    struct symbols_module *module;
    struct binary binary;
    bool has_library_list;
    struct report_pairs libraries; /* in the order in which the loader searches them */
};

/* The loader ignores LD_PRELOAD's paths for such a program. */
static bool is_privileged(const char *path)
{
    struct stat status;
    return (stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

/* Returns the number of libraries if none has a name that starts with the prefix. */
static size_t find_library(const struct program *program, const char *prefix)
{
    size_t index = 0;
    while (index < program->libraries.count &&
           strncmp(program->libraries.items[index].key, prefix, strlen(prefix)) != 0)
        index++;
    return index;
}

static void check_handler(const struct program *program)
{
    struct doctor *doctor = program->doctor;
    const struct binary *binary = &program->binary;
    size_t handler = find_library(program, "libfaultline.so");
    bool loads_handler = handler < program->libraries.count;
    /* Faultline's pthread_create() and sigaction() must come before the C library's. */
    if (loads_handler && !binary->is_library && handler > find_library(program, "libc.so"))
        doctor_add_finding(
            doctor, VERDICT_PROBLEM, "handler",
            "Link the program itself with -Wl,--no-as-needed -lfaultline, before any -lc.",
            "Faultline is loaded after the C library, as an indirect dependency is, so a stack "
            "overflow in a new thread will not be reported");
    else if (binary->calls_handler)
        doctor_add_finding(doctor, VERDICT_OK, "handler", NULL, "linked with Faultline");
    else if (loads_handler)
        doctor_add_finding(doctor, VERDICT_OK, "handler", NULL,
                           "linked with Faultline, which one of its libraries must start");
    else if (binary->is_library)
        doctor_add_finding(doctor, VERDICT_OK, "handler", NULL,
                           "a library needs none, because its program installs the handler");
    else if (!binary->has_interpreter && !binary->has_symbol_table)
        doctor_add_finding(
            doctor, VERDICT_NOTE, "handler", STATIC_ADVICE,
            "static and stripped: `faultline run` cannot add it, and it may not be linked");
    else if (!binary->has_interpreter || is_privileged(program->path))
        doctor_add_finding(doctor, VERDICT_PROBLEM, "handler",
                           binary->has_interpreter ? LINK_ADVICE : STATIC_ADVICE,
                           "not linked, and `faultline run` cannot add it to a %s program",
                           binary->has_interpreter ? "set-uid or privileged" : "static");
    else
        doctor_add_finding(
            doctor, VERDICT_NOTE, "handler",
            "Start it with `faultline run -- PROGRAM`, or link with -lfaultline and call "
            "faultline_init(NULL).",
            "no sign that Faultline is linked");
}

static void check_build_id(const struct program *program)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(symbols_binary(program->module), &id);
    if (size <= 0) {
        doctor_add_finding(program->doctor, VERDICT_PROBLEM, "build id",
                           "Link with -Wl,--build-id.",
                           "missing, so a report cannot be matched with the right debug file");
        return;
    }
    doctor_add_finding(program->doctor, VERDICT_OK, "build id", NULL, "%s",
                       build_id_from_bytes(id, (size_t)size).hex);
}

/* Looks code up as a report would, which also reveals missing .dwo and dwz files. Returns whether
 * any of it has a line. */
static bool sample_lines(const struct program *program)
{
    struct symbols_query queries[COUNT(program->binary.samples)];
    for (size_t i = 0; i < COUNT(queries); i++)
        queries[i] = (struct symbols_query){program->binary.samples[i]};
    bool found = false;
    if (symbols_look_up(program->module, queries, COUNT(queries))) {
        for (size_t i = 0; i < COUNT(queries); i++)
            found |= queries[i].frame_count && queries[i].frames[0].line;
    }
    return found;
}

static void check_symbols(const struct program *program)
{
    struct doctor *doctor = program->doctor;
    bool sampled = sample_lines(program);
    struct symbols_status status = symbols_module_status(program->module);
    if (status.level < SYMBOLS_NAMES)
        doctor_add_finding(
            doctor, VERDICT_PROBLEM, "symbols",
            "Compile with -g and do not strip, or keep the debug file and pass it with "
            "--symbols. For a packaged program, install its debug package.",
            "stripped, with no debug information: frames will lack names and lines");
    else if (status.level == SYMBOLS_NAMES)
        doctor_add_finding(
            doctor, VERDICT_PROBLEM, "symbols",
            "Compile with -g, or pass the debug file with --symbols.",
            "no debug information: frames will have names but no lines or variables");
    else if (status.problem)
        doctor_add_finding(doctor, VERDICT_PROBLEM, "symbols", NULL, "%s", status.problem);
    else if (!sampled)
        doctor_add_finding(doctor, VERDICT_NOTE, "symbols", "Compile all of the program with -g.",
                           "debug information in %s, but for little of the code",
                           status.debug_path);
    else
        doctor_add_finding(doctor, VERDICT_OK, "symbols", NULL, "debug information in %s",
                           status.debug_path);
}

static void check_unwinding(const struct program *program)
{
    /* Start-up code and hand-written assembly often have no tables. */
    enum { START_UP_CODE_SIZE = 512, TOLERATED_SHARE = 20 };
    const char *advice = "Compile with -fasynchronous-unwind-tables, and keep .eh_frame.";
    const struct binary *binary = &program->binary;
    if (binary->uncovered_count)
        doctor_add_finding(
            program->doctor,
            binary->uncovered_count > binary->function_count / TOLERATED_SHARE ? VERDICT_PROBLEM
                                                                               : VERDICT_NOTE,
            "unwinding", advice,
            "no unwind tables for %zu of %zu functions, such as %s: their callers must be "
            "inferred",
            binary->uncovered_count, binary->function_count, binary->uncovered);
    else if (2 * binary->covered_size + START_UP_CODE_SIZE < binary->code_size)
        doctor_add_finding(program->doctor, VERDICT_PROBLEM, "unwinding", advice,
                           "no unwind tables for most of the code: callers must be inferred");
    else if (binary->debug_only_count)
        doctor_add_finding(
            program->doctor, VERDICT_NOTE, "unwinding", advice,
            "the unwind tables of %zu functions are in the debug information alone, so "
            "the crashing process cannot use them",
            binary->debug_only_count);
    else if (!binary->has_unwind_index)
        doctor_add_finding(
            program->doctor, VERDICT_NOTE, "unwinding", "Link with -Wl,--eh-frame-hdr.",
            "the unwind tables have no index, so the crashing process cannot use them");
    else
        doctor_add_finding(program->doctor, VERDICT_OK, "unwinding", NULL,
                           "unwind tables cover the code");
}

static bool has_lines(struct symbols *symbols, const char *path)
{
    struct symbols_module *module = symbols_module_from_file(symbols, path, NULL);
    return module && symbols_module_status(module).level == SYMBOLS_LINES;
}

static void check_libraries(const struct program *program, struct symbols *symbols)
{
    struct doctor *doctor = program->doctor;
    struct report_pairs libraries = program->libraries;
    if (!program->has_library_list) {
        doctor_add_finding(
            doctor, VERDICT_NOTE, "libraries", "Give each of them to `faultline doctor`.",
            "this machine's loader cannot list them without running the program's code");
        return;
    }
    char buffer[PATH_MAX];
    struct text without_lines = TEXT_IN(buffer);
    size_t missing = 0;
    for (size_t i = 0; i < libraries.count; i++) {
        const struct report_pair *library = &libraries.items[i];
        missing += !*library->value;
        if (!*library->value)
            doctor_add_finding(doctor, VERDICT_PROBLEM, "libraries",
                               "Install it, or set LD_LIBRARY_PATH as the program will have it.",
                               "%s was not found, so the program cannot start", library->key);
        else if (!has_lines(symbols, library->value))
            text_format(&without_lines, "%s%s", without_lines.length ? ", " : "", library->key);
    }
    if (without_lines.length)
        doctor_add_finding(
            doctor, VERDICT_NOTE, "libraries",
            "For lines in their frames, install their debug packages or set DEBUGINFOD_URLS.",
            "no debug information for %s", buffer);
    else if (!missing)
        doctor_add_finding(doctor, VERDICT_OK, "libraries", NULL, "all have debug information");
}

static void resolve(char path[PATH_MAX], const char *name)
{
    if (strchr(name, '/') || access(name, F_OK) == 0 || !program_find(path, name))
        text_print(path, PATH_MAX, "%s", name);
}

/* If `path` is a script's, makes it that of the interpreter, looking past env(1). */
static bool follow_script(char path[PATH_MAX])
{
    const char *blanks = " \t\r";
    char line[256], *rest;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        file_read_start(path, line, sizeof line) < 2 || strncmp(line, "#!", 2) != 0)
        return false;
    line[strcspn(line, "\n")] = '\0';
    const char *word = strtok_r(line + 2, blanks, &rest);
    while (word && (strcmp(text_base_name(word), "env") == 0 || *word == '-' || strchr(word, '=')))
        word = strtok_r(NULL, blanks, &rest);
    if (word)
        resolve(path, word);
    return word;
}

bool doctor_check_program(struct doctor *doctor, struct symbols *symbols, const char *name,
                          struct faultline_error *error)
{
    char path[PATH_MAX];
    resolve(path, name);
    if (follow_script(path))
        doctor_add_finding(doctor, VERDICT_NOTE, "program", NULL,
                           "a script: reports will show the frames of its interpreter, %s", path);
    struct program program = {doctor, path, symbols_module_from_file(symbols, path, error)};
    GElf_Ehdr header;
    if (!program.module)
        return false;
    if (!gelf_getehdr(symbols_binary(program.module), &header) ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is not a program or a library", path);
    binary_examine(&program.binary, program.module);
    program.has_library_list = program.binary.needs_libraries && !program.binary.has_auditors &&
                               libraries_list(&program.libraries, doctor->arena, path);
    check_handler(&program);
    check_build_id(&program);
    check_symbols(&program);
    check_unwinding(&program);
    if (program.binary.needs_libraries)
        check_libraries(&program, symbols);
    return true;
}
