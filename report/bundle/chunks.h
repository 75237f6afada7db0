/* Writing a large mapped file in chunks, so that its pages do not pile up in this process. */
#ifndef FAULTLINE_REPORT_BUNDLE_CHUNKS_H
#define FAULTLINE_REPORT_BUNDLE_CHUNKS_H

#include "base/file.h"

typedef bool chunk_writer(void *context, const void *bytes, unsigned size);

/* Passes `bytes` to the writer in chunks, until it fails. If they lie in `mapped`, which must come
 * from file_map(), their pages are dropped after use. */
bool chunks_write(struct file_view bytes, struct file_view mapped, chunk_writer *writer,
                  void *context);

/* A chunk_writer whose context points to a descriptor. On failure errno says why. */
bool chunk_write_to_fd(void *fd, const void *bytes, unsigned size);

/* Writes a whole mapped file that way. */
bool chunks_write_to_fd(struct file_view mapped, int fd);

#endif
