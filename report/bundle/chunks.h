/* Passing a large mapped file on, without it piling up in this process's memory. */
#ifndef FAULTLINE_REPORT_BUNDLE_CHUNKS_H
#define FAULTLINE_REPORT_BUNDLE_CHUNKS_H

#include "base/file.h"

typedef bool chunk_writer(void *context, const void *bytes, unsigned size);

/* Gives `bytes` to the sink in pieces, until it fails. Those that lie in `mapped`, which must come
 * from file_map(), are dropped from memory once it has had them. */
bool chunks_write(struct file_view bytes, struct file_view mapped, chunk_writer *sink,
                  void *context);

/* The same, to a descriptor. On failure errno says why. */
bool chunks_write_to_fd(struct file_view mapped, int fd);

#endif
