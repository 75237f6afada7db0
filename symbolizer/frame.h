/* What a look-up asks, and what it answers. */
#ifndef FAULTLINE_SYMBOLIZER_FRAME_H
#define FAULTLINE_SYMBOLIZER_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What is uncertain about a frame. */
struct frame_caveats {
    uint32_t near_line; /* where the compiler gave the code no line: one close to it, or 0 */
    bool is_folded;     /* the linker merged identical functions, and any of them may have run */
    bool is_unverified; /* its file was matched by name alone, and may be another build */
};

struct symbols_frame {
    const char *function;    /* demangled; NULL if unknown */
    const char *file;        /* NULL if unknown */
    uint32_t line;           /* 0 if unknown */
    uint64_t function_start; /* the offset of the outermost function; 0 if unknown */
    const char *short_name;  /* as names/short_name.h describes it; NULL if unknown */
    struct frame_caveats caveats;
};

struct symbols_query {
    uint64_t offset; /* within the instruction: for a return address, subtract 1 */
    uint64_t end;    /* every offset from `offset` up to this one has the same answer */
    /* The answer: inlined frames from the innermost, then the function that they are inlined into.
     * None if nothing is known. */
    const struct symbols_frame *frames;
    size_t frame_count;
};

#endif
