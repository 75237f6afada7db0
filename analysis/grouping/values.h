/* The values in registers and memory along a path, as far as the code and a report show them.
 *
 * What the code does not give is a symbol. The state at the end of the path, which the report
 * holds, then gives many symbols their values. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_VALUES_H
#define FAULTLINE_ANALYSIS_GROUPING_VALUES_H

#include "analysis/grouping/flow.h"

enum { VALUES_SYMBOL_LIMIT = 255 };

/* A symbol plus an offset. Symbol 0 is zero, so it makes a constant. */
struct term {
    uint8_t symbol;
    uint64_t offset;
};

struct values_symbol {
    bool is_known;
    uint64_t value;
    uint8_t load_size; /* of the memory at `address` that still holds it; else 0 */
    uint8_t size;      /* in bytes, if it is known to be less than a word; else 0 */
    uint8_t scale;     /* if not 0, it is `address` plus so many times `index` */
    struct term address, index;
};

/* Begin with `code` and `report` set, and the rest zeroed. */
struct values {
    const struct flow_code *code;
    const struct report *report;
    struct values_symbol symbols[VALUES_SYMBOL_LIMIT + 1];
    unsigned symbol_count; /* without symbol 0; past the limit, nothing evaluates */
    struct values_store {
        struct term address, value;
    } stores[FLOW_PATH_LIMIT]; /* of whole words */
    size_t store_count;
    /* If set, the report's memory counts only here, since a callee may have changed the rest. */
    const struct range *unchanged;
};

struct term values_make_unknown(struct values *values);

struct term values_make_sum(struct values *values, struct term base, struct term index,
                            unsigned scale);

struct term values_load(struct values *values, struct term address, unsigned size);

/* Memory that is reached through another symbol is taken to be other memory. */
void values_store(struct values *values, struct term address, unsigned size, struct term value);

void values_forget_memory(struct values *values);

/* Notes that a term has this value. Returns false if it is known to have another. */
bool values_bind(struct values *values, struct term term, uint64_t value);

/* Reads what memory held at the end of the path. */
bool values_read_memory(const struct values *values, uint64_t address, size_t size,
                        uint64_t *value);

bool values_evaluate(const struct values *values, struct term term, uint64_t *value);

/* Whether each symbol that has been given a value, and was loaded from this memory, is still there.
 */
bool values_agree_with(const struct values *values, struct range memory);

/* For a word that was loaded from an unknown place in one of the module's constant tables, lists
 * the addresses of code in that table. Returns 0 unless it can list them all. */
size_t values_list_table(const struct values *values, struct term term, uint64_t *functions,
                         size_t limit);

#endif
