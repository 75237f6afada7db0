/* The inside of a session and its modules. */
#ifndef FAULTLINE_SYMBOLIZER_MODULE_H
#define FAULTLINE_SYMBOLIZER_MODULE_H

#include "base/parallel.h"
#include "symbolizer/buffer.h"
#include "symbolizer/cache/answers.h"
#include "symbolizer/dwarf/debug_info.h"
#include "symbolizer/dwarf/open_unit.h"
#include "symbolizer/dwarf/unit_map.h"
#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/find/module_files.h"

#include <pthread.h>

struct function_names {
    const char *function, *short_name; /* as in struct symbols_frame */
};

/* What one thread of a look-up has to itself. */
struct worker {
    struct debug_reader reader;
    struct arena arena; /* for answers */
    struct table names; /* struct function_names, by the address of the original */
    struct unit_shelf shelf;
    bool saw_damage;
};

struct symbols_module {
    struct symbols_module *older;
    struct arena *arena;      /* the session's */
    struct build_id asked_id; /* files.build_id, unless that was learnt from a file */
    struct module_files files;

    /* The rest is set up at first use. */
    bool is_prepared, has_loaded, has_inflated, awaits_index;
    uint64_t link_base;
    struct answers answers;
    uint64_t stamp; /* of the files that the answers came from */
    struct debug_info info;
    struct unit_map units;
    size_t batch_count; /* of those that read DWARF */
    struct worker workers[PARALLEL_WORKER_LIMIT];
    struct debug_reader full_reader; /* with every section */
    Dwarf *frame_view;
    struct table functions_by_name;

    pthread_mutex_t lock; /* workers hold it for what follows, and to use the finder */
    struct symbol_table tables[SYMBOL_KIND_COUNT];
    bool has_table[SYMBOL_KIND_COUNT];
    struct file_view mini_bytes; /* MiniDebugInfo */
    struct elf_file *mini_file;
    struct split_source splits;
    const char *missing_split; /* the first .dwo file that was not found */
    bool is_damaged, out_of_memory;
};

/* Returns NULL if memory ran out. */
struct symbols_module *module_create(struct arena *arena, struct finder *finder, const char *path,
                                     const struct build_id *id);
void module_destroy(struct symbols_module *module);

/* Finds the debug files, without reading them. */
void module_prepare(struct symbols_module *module);
/* Reads the answers that earlier sessions left in the cache. */
void module_load_answers(struct symbols_module *module);
/* Readies the sections that look-ups need. */
void module_inflate(struct symbols_module *module);
/* As symbols_look_up(), but past the cache, and with answers that last only until the workers are
 * reset. */
bool module_look_up_afresh(struct symbols_module *module, struct symbols_query *queries,
                           size_t count);
void module_reset_workers(struct symbols_module *module);

struct cache_key module_cache_key(const struct symbols_module *module, const char *kind);
/* Whether the same files would always give the same answers as so far. */
bool module_answers_are_lasting(const struct symbols_module *module);
/* Returns whether it wrote anything. */
bool module_save_cache(struct symbols_module *module);

/* For a prepared module. Workers may call these. */
const struct symbol_table *module_symbol_table(struct symbols_module *module,
                                               enum symbol_kind kind);
const struct symbol *module_find_symbol(struct symbols_module *module, enum symbol_kind kind,
                                        uint64_t address);

#endif
