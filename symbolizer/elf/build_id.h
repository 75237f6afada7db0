/* The linker's fingerprint of a module, which its debug file shares. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_BUILD_ID_H
#define FAULTLINE_SYMBOLIZER_ELF_BUILD_ID_H

#include "base/macros.h"
#include "base/text.h"

#include <string.h>

enum { BUILD_ID_LIMIT = 64 };

/* In lower-case hex; empty if there is none. Longer ids are cut, as they are in reports. */
struct build_id {
    char hex[2 * BUILD_ID_LIMIT + 1];
};

static inline struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
    struct build_id id = {0};
    struct text text = TEXT_IN(id.hex);
    text_append_hex(&text, bytes, MIN(size, BUILD_ID_LIMIT));
    return id;
}

static inline bool build_id_is_known(const struct build_id *id)
{
    return id->hex[0] != '\0';
}

static inline bool build_id_equals(const struct build_id *a, const struct build_id *b)
{
    return strcmp(a->hex, b->hex) == 0;
}

#endif
