/* A misuse of the heap that the heap guard has found. */
#ifndef FAULTLINE_REPORT_HEAP_ERROR_H
#define FAULTLINE_REPORT_HEAP_ERROR_H

#include <stdbool.h>
#include <stdint.h>

/* Stored reports hold these numbers: add to them, but never renumber. */
enum heap_error_kind {
    HEAP_NO_ERROR,
    HEAP_USE_AFTER_FREE,
    HEAP_OVERFLOW,        /* or an underflow, if the offset is negative */
    HEAP_DAMAGED_PADDING, /* the same, but found only when the block was freed */
    HEAP_DOUBLE_FREE,
    HEAP_INVALID_FREE, /* of a pointer that is not the start of its block */
    HEAP_FREED_VALUE,  /* the crash came from a pointer that was read from a freed block */
    HEAP_ERROR_KIND_COUNT
};

struct heap_error {
    enum heap_error_kind kind;
    uint64_t block;  /* its address; 0 if withheld */
    uint64_t size;   /* as the program asked for it; only if the block was guarded */
    int64_t offset;  /* of the access or the pointer, from the block's start */
    bool is_guarded; /* otherwise the evidence is the list of recent frees */
    bool went_on;    /* the process was not ended */
};

#endif
