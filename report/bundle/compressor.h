/* Deflating a stream of bytes. libdeflate is twice as fast as zlib, but needs all of its
 * input and output in memory. So it takes streams of up to 12 MiB, and zlib takes over for longer
 * ones. */
#ifndef FAULTLINE_REPORT_BUNDLE_COMPRESSOR_H
#define FAULTLINE_REPORT_BUNDLE_COMPRESSOR_H

#include "report/bundle/chunks.h"

#include <zlib.h>

/* Set the first three members and zero the rest. */
struct compressor {
    bool gzip; /* otherwise the output is raw deflate, as in a zip */
    chunk_writer *write;
    void *context;

    uint64_t size; /* of the input so far */
    uint32_t crc;  /* likewise */
    uint8_t *buffer;
    bool is_streaming;
    z_stream stream;
};

/* These two set errno when they fail. `mapped` is as for chunks_write(). */
bool compressor_write(struct compressor *compressor, struct file_view bytes,
                      struct file_view mapped);
bool compressor_finish(struct compressor *compressor);

void compressor_release(struct compressor *compressor);

#endif
