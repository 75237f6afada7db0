/* The process that a report describes: what was captured, completed by its modules' files. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_PROCESS_H
#define FAULTLINE_ANALYSIS_VARIABLES_PROCESS_H

#include "base/text.h"
#include "report/report.h"
#include "symbolizer/contents.h"
#include "symbolizer/table.h"

/* What has been learnt about code, by address. Most threads stop at the same few addresses. */
struct process_cache {
    struct table code_at_instructions,
        code_at_calls; /* for frames at an instruction, and within a call */
    struct table unit_functions;
    struct table disassemblies;
};

struct process {
    const struct report *report; /* its CPU is known */
    struct symbols *symbols;
    struct arena *arena;
    struct process_cache *cache;
    struct owned_stack *stacks; /* this and the rest are set by process_index_stacks() */
    const struct report_thread *main_thread;
};

/* The files of one of the report's modules. NULL if `module` is, or if memory ran out. */
struct symbols_module *process_files(const struct process *process,
                                     const struct report_module *module);

/* Copies all of the bytes, or fails. Files supply only what the process could not have changed. */
bool process_read(const struct process *process, uint64_t address, void *buffer, size_t size);
/* The same for as many as there are, whose number it returns. */
size_t process_read_some(const struct process *process, uint64_t address, void *buffer,
                         size_t size);

/* The function symbol that holds an address, with its range as addresses. */
bool process_find_function(const struct process *process, uint64_t address,
                           struct symbols_function *function);

/* Appends " <name>" or " <name+12>" if a function or a variable holds the address. */
void process_append_symbol(const struct process *process, uint64_t address, struct text *text);

/* Fails if memory ran out. */
bool process_index_stacks(struct process *process);

/* Appends what an address points into, or nothing if it was not mapped. `thread` is where the
 * address was found. The stacks must have been indexed. */
void process_describe_address(const struct process *process, const struct report_thread *thread,
                              uint64_t address, struct text *text);

#endif
