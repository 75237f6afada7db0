/* A module of a session: its files, and what has been read from them. */
#ifndef FAULTLINE_SYMBOLIZER_MODULE_H
#define FAULTLINE_SYMBOLIZER_MODULE_H

#include "base/parallel.h"
#include "symbolizer/cache/answers.h"
#include "symbolizer/dwarf/unit_map.h"
#include "symbolizer/dwarf/unit_reader.h"

/* What one thread of a look-up has to itself. */
struct worker {
    struct unit_reader units;
    struct arena arena; /* for answers */
};

struct symbols_module {
    struct symbols_module *older;
    struct arena *arena;      /* the session's */
    struct build_id asked_id; /* files.build_id, unless that was learnt from a file */
    struct module_files files;
    struct faultline_error error; /* why some of its debug information could not be read */

    /* The rest is set up at first use. */
    bool is_prepared, has_read_cache;
    uint64_t link_base;
    struct answers answers;
    struct module_symbols symbols;
    struct debug_info info;
    struct split_source splits;
    struct unit_map units;
    struct worker workers[PARALLEL_WORKER_LIMIT];

    /* For contents.h. */
    Dwarf *dwarf, *frame_dwarf;
    struct debug_image frame_image;
    struct table functions_by_name;
};

/* Returns NULL if memory ran out. */
struct symbols_module *module_create(struct arena *arena, struct finder *finder, const char *path,
                                     const struct build_id *id);
void module_destroy(struct symbols_module *module);

/* Finds the debug files, without reading them. */
void module_prepare(struct symbols_module *module);
/* Decompresses a set of DWARF sections. Returns whether there is DWARF to read. */
bool module_load_dwarf(struct symbols_module *module, unsigned sections);

/* Keeps the first error, unless a later one is a lack of memory. */
void module_note_error(struct symbols_module *module, const struct faultline_error *error);

#endif
