/* Lines as people paste them: addresses in their many forms, and the frames of a raw trace. */
#ifndef FAULTLINE_CLI_SYMBOLIZE_PASTED_H
#define FAULTLINE_CLI_SYMBOLIZE_PASTED_H

#include "symbolizer/elf/build_id.h"

struct span {
    const char *start, *end;
};

static inline size_t span_length(struct span span)
{
    return (size_t)(span.end - span.start);
}

static inline struct span span_without_ending(struct span line)
{
    while (line.end > line.start && (line.end[-1] == '\n' || line.end[-1] == '\r'))
        line.end--;
    return line;
}

/* PREFIX #3 0x55d0c0de1234 /usr/bin/app+0x1234 (build id 3f9c21aa) parse+0x14 [troll-valid] */
struct pasted_frame {
    struct span head; /* from the start of the line to the end of the pc */
    struct span path;
    struct span location; /* the path, the offset and the build id */
    struct span trust;    /* with its brackets; may be empty */
    uint64_t offset;
    uint8_t build_id[BUILD_ID_LIMIT];
    size_t build_id_size;
    bool is_exact; /* the pc is not a return address */
};

/* Lines come without their ending. */
bool pasted_read_frame(struct span line, struct pasted_frame *frame);

/* 0x1234, app+0x1234, app(+0x1234), main+0x14 or app(main+0x14) */
struct pasted_address {
    uint64_t number;
    struct span module, symbol; /* a lone name could be either, and is given as both */
    bool is_relative;
};

/* Whether the line is nothing but addresses, perhaps none. */
bool pasted_is_address_list(struct span line);
/* Takes the next address off such a list. */
bool pasted_next_address(struct span *list, struct pasted_address *address);

/* Finds the address in a line of another tool's trace, or of ours. */
bool pasted_find_address(struct span line, struct pasted_address *address);

#endif
