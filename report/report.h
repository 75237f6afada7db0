/* A report in memory: what the handler captures, the writer stores and the readers give back.
 *
 * Strings are never NULL unless noted. They come from a crashed process, so they can hold any bytes
 * but zero: pass them through text_append_printable() before anyone sees them. */
#ifndef FAULTLINE_REPORT_REPORT_H
#define FAULTLINE_REPORT_REPORT_H

#include "base/arena.h"
#include "base/range.h"
#include "report/heap_error.h"
#include "unwinder/cpu.h"
#include "unwinder/frame.h"

enum {
    REPORT_ID_SIZE = 33, /* 32 lower-case hex digits */
    REPORT_BUILD_ID_LIMIT = 64,
    REPORT_THREAD_LIMIT = 16384,
    REPORT_MODULE_LIMIT = 4096,
    REPORT_MAPPING_LIMIT = 131072,
    RELATED_FRAME_LIMIT = 64,
};

#define REPORT_FINGERPRINT_KEY "faultline_fingerprint" /* among the annotations */

/* Stored reports hold the numbers of these enumerations: add to them, but never renumber. */
enum report_kind {
    REPORT_CRASH,
    REPORT_REQUESTED,   /* asked for by a process that went on running */
    REPORT_HANG,        /* the watchdog missed a heartbeat */
    REPORT_NO_SHUTDOWN, /* the process ended without shutdown; there are no threads */
    REPORT_KILLED,      /* by SIGKILL, as a tracer saw it */
    REPORT_KIND_COUNT
};
enum report_consent { CONSENT_NOT_REQUIRED, CONSENT_PENDING, CONSENT_GIVEN, CONSENT_WITHDRAWN };
enum report_privacy { PRIVACY_STANDARD, PRIVACY_FRAMES_ONLY };
enum report_access { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE, ACCESS_EXECUTE };
enum related_role { RELATED_ALLOCATED, RELATED_FREED, RELATED_THROWN, RELATED_ROLE_COUNT };

struct report_signal {
    int number; /* 0 if there was none */
    int code;
    uint64_t address;
    enum report_access access;
    uint32_t sender_pid, sender_uid; /* when code <= 0 */
    uint32_t syscall, syscall_arch;  /* for SIGSYS */
};

struct report_thread {
    uint32_t tid;
    const char *name;
    struct registers registers;
    struct range stack_memory; /* the captured memory at sp; part of report->memory */
    struct stack stack;        /* STOP_NOT_WALKED in other tools' dumps */
    uint64_t stack_top;        /* at or above its outermost frame, in the live process only; or 0 */
};

struct report_module {
    struct range range; /* starts at the ELF header, so `offset` is address - range.start */
    const char *path;
    uint8_t build_id[REPORT_BUILD_ID_LIMIT];
    uint8_t build_id_size; /* 0 if it has none */
    bool is_executable;    /* the main program */
    bool deleted;          /* its file was removed or replaced after it was loaded */
    uint64_t eh_frame_hdr; /* its address, in the live process only */
};

/* A library that dlclose() removed. */
struct report_unloaded_module {
    struct range range;
    const char *path;
};

enum { MAPPING_READ = 1, MAPPING_WRITE = 2, MAPPING_EXECUTE = 4, MAPPING_SHARED = 8 };

struct report_mapping {
    struct range range;
    uint64_t offset;
    const char *path; /* or "[stack]" and the like, or "" */
    uint8_t permissions;
    bool deleted;
};

struct report_memory {
    struct range range;
    const uint8_t *bytes; /* NULL in the live process: they are at range.start */
    uint32_t file_offset; /* where the minidump writer has put them */
};

/* JIT code that the application registered, or a function that the handler named from a module's
 * symbol table because no reporter could. */
struct report_code_name {
    struct range range;
    const char *name;
    bool is_jit;
};

struct report_pair {
    const char *key, *value;
};

struct report_breadcrumb {
    uint64_t time; /* nanoseconds since 1970 */
    const char *category, *message;
};

struct report_attachment {
    const char *name; /* untrusted, like all text here: never use it as a path */
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* of an attached memory range; 0 for a file */
};

struct report_strings {
    const char **items;
    size_t count;
};

struct report_pairs {
    struct report_pair *items;
    size_t count;
};

struct report {
    struct arena *arena; /* holds all that the report points to, apart from the file's bytes */

    char id[REPORT_ID_SIZE];
    enum report_kind kind;
    uint64_t time; /* nanoseconds since 1970 */
    uint32_t pid;
    bool is_foreign; /* read from another tool's dump or from a core file */

    const char *product; /* the application's choice, or else the executable's name */
    const char *version;
    const char *destination;   /* scheme and host of the upload URL; never a key or a path */
    uint64_t destination_hash; /* report_destination_hash() of that URL; 0 without one */
    enum report_consent consent;
    enum report_privacy privacy; /* how much may leave the machine */

    const struct cpu *cpu; /* NULL if unknown; then threads have no registers */
    const char *cpu_name;  /* set even then */
    unsigned cpu_count;
    const char *cpu_model, *kernel, *distribution;
    unsigned descriptor_count;  /* 0 if unknown */
    uint64_t resident_size;     /* the memory in use, in bytes; 0 if unknown */
    bool is_out_of_memory;      /* its cgroup counted the kill as the OOM killer's */
    struct report_pairs limits; /* "stack", "nofile"...: the soft limit in decimal, if finite */

    struct report_signal signal;
    const char *reason;         /* why a report without a crash was made */
    const char *abort_message;  /* what a library said before it ended the program */
    const char *exception_type; /* of an uncaught C++ exception, mangled as typeid().name() is */
    const char *exception_what;
    struct heap_error heap_error;

    struct report_thread *threads;
    size_t thread_count;
    struct report_thread *crashed_thread; /* or the one that asked, or hung; may be NULL */
    /* Threads as they were at earlier events that led to the crash. Each is NULL, or has a tid and
     * at least one frame, but no name, registers or memory. */
    struct report_thread *related[RELATED_ROLE_COUNT];

    /* These four are sorted by address and do not overlap. */
    struct report_module *modules;
    size_t module_count;
    struct report_mapping *mappings;
    size_t mapping_count;
    struct report_memory *memory;
    size_t memory_count;
    struct report_code_name *code_names;
    size_t code_name_count;

    struct report_unloaded_module *unloaded_modules; /* newest first */
    size_t unloaded_module_count;

    struct report_pairs annotations;
    struct report_breadcrumb *breadcrumbs; /* oldest first */
    size_t breadcrumb_count;
    struct report_attachment *attachments;
    size_t attachment_count;
    struct report_attachment *detached_attachments; /* without bytes: see report/detach.h */
    size_t detached_attachment_count;
    struct report_strings command_line; /* only on request, like the next */
    struct report_pairs environment;

    struct report_strings omissions; /* sentences: what the writer left out, and why */
    struct report_strings damage;    /* sentences: what the reader could not read */
};

/* All of these are async-signal-safe if the arena is. */

/* Makes an empty report, with every string "". */
void report_init(struct report *report, struct arena *arena);

/* Gives the report a fresh random id. */
void report_generate_id(struct report *report);

/* Adds a formatted sentence to report->omissions or report->damage, unless memory has run out. */
__attribute__((format(printf, 3, 4))) void
report_note(struct report *report, struct report_strings *list, const char *format, ...);

#define REPORT_OMIT(report, ...) report_note(report, &(report)->omissions, __VA_ARGS__)

/* Keeps the pointers, not copies. */
bool report_add_pair(struct report *report, struct report_pairs *list, const char *key,
                     const char *value);

/* Gives the report a related stack of `count` frames, or as many as the limit allows, for the
 * caller to fill. Returns NULL if that is 0, or memory has run out. */
struct stack *report_add_related(struct report *report, enum related_role role, uint32_t tid,
                                 size_t count);
bool report_has_related(const struct report *report);

/* The related stack that says more about the bug than the crashed thread's, or RELATED_ROLE_COUNT.
 */
enum related_role report_blamed_role(const struct report *report);

/* Splits terminated text, as in /proc/PID/cmdline, at its zeros. Accepts NULL. */
void report_set_command_line(struct report *report, const char *text, size_t size);

/* These return NULL if there is none. */
const struct report_module *report_find_module(const struct report *report, uint64_t address);
const struct report_mapping *report_find_mapping(const struct report *report, uint64_t address);
const struct report_code_name *report_find_code_name(const struct report *report, uint64_t address);
const struct report_module *report_executable(const struct report *report);
const char *report_fingerprint(const struct report *report); /* from faultline_set_fingerprint() */

/* Whether the report was made of a process whose threads went on running. */
static inline bool report_process_goes_on(const struct report *report)
{
    return report->kind != REPORT_CRASH || report->heap_error.went_on;
}

/* 0 if it is not known. */
uint64_t report_thread_sp(const struct report *report, const struct report_thread *thread);

/* Copies captured memory of a stored report. Fails unless all of it was captured. */
bool report_read_memory(const struct report *report, uint64_t address, void *buffer, size_t size);
/* Copies as much as was captured without a gap, and returns how much that is. */
size_t report_read_some(const struct report *report, uint64_t address, void *buffer, size_t size);

/* Copies a captured string into the arena, up to its end, a gap, or `limit` bytes. NULL if memory
 * ran out. */
char *report_read_string(const struct report *report, uint64_t address, size_t limit);

/* Sorts the modules, mappings, memory and code names, and drops or trims what is empty or
 * overlaps. Whoever fills a report calls this before anything looks an address up. */
void report_sort(struct report *report);

/* Drops sorted memory past the size of its file. Only ranges that share their bytes can exceed it,
 * and with those a small file could cause any amount of work. */
void report_bound_memory(struct report *report, uint64_t file_size);

/* "crash", "requested", "hang", "no-shutdown" or "killed". */
const char *report_kind_name(enum report_kind kind);

/* "allocated", "freed" or "thrown". */
const char *report_role_name(enum related_role role);

/* "SIGSEGV" and so on, or NULL for a number that has no name. */
const char *report_signal_name(int number);

#endif
