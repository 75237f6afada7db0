/* Reading a descriptor from front to back, and decompressing it if it is zstd, xz or lz4. */
#ifndef FAULTLINE_REPORT_CORE_INPUT_H
#define FAULTLINE_REPORT_CORE_INPUT_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Whether the bytes start as one of those formats does. */
bool core_input_is_compressed(const uint8_t *bytes, size_t size);

/* The descriptor stays the caller's. `name` is for messages. Returns NULL if memory ran out. */
struct core_input *core_input_open(int fd, const char *name);

/* Reads up to `size` bytes, or skips them if `buffer` is NULL. Returns how many, which is fewer
 * only at the end or after a failure. Compressed data that is cut off just ends. */
uint64_t core_input_read(struct core_input *input, void *buffer, uint64_t size);

/* How many bytes have been read or skipped. */
uint64_t core_input_position(const struct core_input *input);

/* Fails if any read did, or if the compressed data was damaged. */
bool core_input_close(struct core_input *input, struct faultline_error *error);

#endif
