/* The facts about an ELF file that decide whether its crashes can be caught and walked. */
#ifndef FAULTLINE_CLI_DOCTOR_BINARY_H
#define FAULTLINE_CLI_DOCTOR_BINARY_H

#include "symbolizer/contents.h"

#include <gelf.h>

struct binary {
    bool has_interpreter;
    bool is_library;
    bool needs_libraries;
    bool has_auditors; /* libraries that the loader runs even when it is asked only for a list */
    bool has_symbol_table;
    bool calls_handler; /* it has or imports faultline_init */
    bool has_unwind_index;

    size_t function_count;   /* in its symbol table; of a stripped file, the exported ones */
    size_t uncovered_count;  /* those without call frame information */
    size_t debug_only_count; /* those that have it in .debug_frame alone */
    const char *uncovered;   /* the name of the first that has none */
    uint64_t code_size;      /* of .text */
    uint64_t covered_size;   /* how much of it has call frame information */
    uint64_t samples[64];    /* offsets spread evenly over .text */
};

/* `module` must have a binary. */
void binary_examine(struct binary *binary, struct symbols_module *module);

#endif
