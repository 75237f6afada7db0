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

struct patient {
    struct doctor *doctor;
    const char *path;
    struct symbols_module *module;
    struct binary binary;
};

/* The loader ignores LD_PRELOAD's paths for such a program. */
static bool is_privileged(const char *path)
{
    struct stat status;
    return (stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

static void check_handler(const struct patient *patient)
{
    struct doctor *doctor = patient->doctor;
    const struct binary *binary = &patient->binary;
    if (binary->calls_handler)
        doctor_add_finding(doctor, VERDICT_OK, "handler", NULL, "linked with Faultline");
    else if (binary->is_library)
        doctor_add_finding(doctor, VERDICT_OK, "handler", NULL,
                           "a library relies on its program's");
    else if (!binary->has_interpreter && !binary->has_symbol_table)
        doctor_add_finding(
            doctor, VERDICT_NOTE, "handler", LINK_ADVICE,
            "static and stripped: `faultline run` cannot add it, and it may not be linked");
    else if (!binary->has_interpreter || is_privileged(patient->path))
        doctor_add_finding(doctor, VERDICT_PROBLEM, "handler", LINK_ADVICE,
                           "not linked, and `faultline run` cannot add it to a %s program",
                           binary->has_interpreter ? "set-uid or privileged" : "static");
    else
        doctor_add_finding(
            doctor, VERDICT_NOTE, "handler",
            "Start it with `faultline run -- PROGRAM`, or link with -lfaultline and call "
            "faultline_init(NULL).",
            "no sign that Faultline is linked");
}

static void check_build_id(const struct patient *patient)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(symbols_binary(patient->module), &id);
    if (size <= 0) {
        doctor_add_finding(
            patient->doctor, VERDICT_PROBLEM, "build id", "Link with -Wl,--build-id.",
            "none, so nothing can tell which build a report's symbols must come from");
        return;
    }
    doctor_add_finding(patient->doctor, VERDICT_OK, "build id", NULL, "%s",
                       build_id_from_bytes(id, (size_t)size).hex);
}

/* Looks code up as a report would, which also brings missing .dwo and dwz files to light. Returns
 * whether any of it has a line. */
static bool sample_lines(const struct patient *patient)
{
    struct symbols_query queries[COUNT(patient->binary.samples)];
    for (size_t i = 0; i < COUNT(queries); i++)
        queries[i] = (struct symbols_query){patient->binary.samples[i]};
    bool found = false;
    if (symbols_look_up(patient->module, queries, COUNT(queries))) {
        for (size_t i = 0; i < COUNT(queries); i++)
            found |= queries[i].frame_count && queries[i].frames[0].line;
    }
    return found;
}

static void check_symbols(const struct patient *patient)
{
    struct doctor *doctor = patient->doctor;
    bool sampled = sample_lines(patient);
    struct symbols_status status = symbols_module_status(patient->module);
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

static void check_unwinding(const struct patient *patient)
{
    /* Start-up code and hand-written assembly often have no tables. */
    enum { START_UP_CODE_SIZE = 512, TOLERATED_SHARE = 20 };
    const char *advice = "Compile with -fasynchronous-unwind-tables, and keep .eh_frame.";
    const struct binary *binary = &patient->binary;
    if (binary->uncovered_count)
        doctor_add_finding(
            patient->doctor,
            binary->uncovered_count > binary->function_count / TOLERATED_SHARE ? VERDICT_PROBLEM
                                                                               : VERDICT_NOTE,
            "unwinding", advice,
            "no unwind tables for %zu of %zu functions, such as %s: their callers must be "
            "inferred",
            binary->uncovered_count, binary->function_count, binary->uncovered);
    else if (2 * binary->covered_size + START_UP_CODE_SIZE < binary->code_size)
        doctor_add_finding(patient->doctor, VERDICT_PROBLEM, "unwinding", advice,
                           "no unwind tables for most of the code: callers must be inferred");
    else if (binary->debug_only_count)
        doctor_add_finding(
            patient->doctor, VERDICT_NOTE, "unwinding", advice,
            "the unwind tables of %zu functions are in the debug information alone, so "
            "the crashing process cannot use them",
            binary->debug_only_count);
    else if (!binary->has_unwind_index)
        doctor_add_finding(
            patient->doctor, VERDICT_NOTE, "unwinding", "Link with -Wl,--eh-frame-hdr.",
            "the unwind tables have no index, so the crashing process cannot use them");
    else
        doctor_add_finding(patient->doctor, VERDICT_OK, "unwinding", NULL,
                           "unwind tables cover the code");
}

static bool has_lines(struct symbols *symbols, const char *path)
{
    struct symbols_module *module = symbols_module_from_file(symbols, path, NULL);
    return module && symbols_module_status(module).level == SYMBOLS_LINES;
}

static void check_libraries(const struct patient *patient, struct symbols *symbols)
{
    struct doctor *doctor = patient->doctor;
    struct report_pairs libraries = {0};
    if (patient->binary.has_auditors || !libraries_list(&libraries, doctor->arena, patient->path)) {
        doctor_add_finding(
            doctor, VERDICT_NOTE, "libraries", "Give each of them to `faultline doctor`.",
            "this machine's loader cannot list them without running the program's code");
        return;
    }
    char buffer[PATH_MAX];
    struct text bare = TEXT_IN(buffer);
    size_t missing = 0;
    for (size_t i = 0; i < libraries.count; i++) {
        const struct report_pair *library = &libraries.items[i];
        missing += !*library->value;
        if (!*library->value)
            doctor_add_finding(doctor, VERDICT_PROBLEM, "libraries",
                               "Install it, or set LD_LIBRARY_PATH as the program will have it.",
                               "%s was not found, so the program cannot start", library->key);
        else if (!has_lines(symbols, library->value))
            text_format(&bare, "%s%s", bare.length ? ", " : "", library->key);
    }
    if (bare.length)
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
    struct patient patient = {doctor, path, symbols_module_from_file(symbols, path, error)};
    GElf_Ehdr header;
    if (!patient.module)
        return false;
    if (!gelf_getehdr(symbols_binary(patient.module), &header) ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is not a program or a library", path);
    binary_examine(&patient.binary, patient.module);
    check_handler(&patient);
    check_build_id(&patient);
    check_symbols(&patient);
    check_unwinding(&patient);
    if (patient.binary.needs_libraries)
        check_libraries(&patient, symbols);
    return true;
}
