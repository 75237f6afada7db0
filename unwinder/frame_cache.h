/* Remembers, for each pc that a walk has checked, how to get from its frame to the caller's. Only
 * the pc, sp and frame pointer are followed, which is enough for nearly all compiled code.
 *
 * Any number of threads and signal handlers can share a cache, with no lock. Each entry has a
 * checksum in place of its key, so one that is half written or overwritten is only a miss. */
#ifndef FAULTLINE_UNWINDER_FRAME_CACHE_H
#define FAULTLINE_UNWINDER_FRAME_CACHE_H

#include "unwinder/cfi_rule.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum cached_kind {
    CACHED_FROM_SP,   /* the return address is at sp + return_slot */
    CACHED_FROM_FP,   /* it is at the frame pointer + return_slot */
    CACHED_REALIGNED, /* the caller's sp is stored at the frame pointer + cfa_slot */
    CACHED_SIGNAL,    /* like CACHED_FROM_SP, but the caller's sp is stored, and its pc is exact */
    CACHED_OUTERMOST,
    CACHED_COROUTINE_START, /* outermost too; see FRAME_PLANTED */
    CACHED_OTHER,           /* the pc is valid, but the step needs the full walker */
};

/* Slots count 8-byte words. */
struct cached_rule {
    uint16_t return_slot;
    int16_t cfa_slot;   /* the caller's sp, relative to the return address */
    int8_t fp_slot;     /* the saved frame pointer, likewise; 0 if it is not saved */
    uint8_t kind;       /* enum cached_kind */
    uint16_t id_offset; /* see struct frame_cache */
};

struct frame_cache_entry {
    uint64_t checksum; /* of the key, the rule and the module's id */
    uint64_t rule;
};

struct frame_cache {
    volatile struct frame_cache_entry *entries; /* zeroed at first */
    size_t capacity;                            /* a power of two */

    /* Both are NULL if no module is unloaded while the cache is in use. */

    /* Says where the module at `pc` holds an id of its contents, or 0 if it cannot be unloaded.
     * Fails if nothing may be cached for the pc. */
    bool (*find_id_offset)(uint64_t pc, uint16_t *id_offset);
    /* Reads that id from whichever module is at `pc` now, and combines it with its address. */
    uint64_t (*read_id)(uint64_t pc, uint16_t id_offset);
};

struct cached_frame {
    uint64_t pc, sp, fp;
};

/* A return address is its own key. An interrupted instruction there has another rule. */
#define FRAME_CACHE_EXACT (UINT64_C(1) << 63)

/* Looks in every place where the key may be. *module_id is the id of the latest unloadable module
 * that this walk has seen; start it at 0. */
bool frame_cache_find(const struct frame_cache *cache, uint64_t key, uint64_t *module_id,
                      struct cached_rule *rule);

void frame_cache_add(const struct frame_cache *cache, uint64_t key, struct cached_rule rule);

/* Gives CACHED_OTHER if the rule does not fit. */
struct cached_rule frame_cache_compress(const struct cpu *cpu, const struct cfi_rule *rule,
                                        bool is_signal);

/* The first place for a key. A walk waits for this at every frame, so it is not a real hash. */
ALWAYS_INLINE size_t frame_cache_home(const struct frame_cache *cache, uint64_t key)
{
#ifndef __x86_64__
    key /= 4; /* instructions are aligned */
#endif
    return (size_t)key & (cache->capacity - 1);
}

ALWAYS_INLINE uint64_t frame_cache_checksum(uint64_t key, uint64_t rule, uint64_t module_id)
{
    return key ^ (rule + 1) * UINT64_C(0xd3a9f07c5be18627) ^ module_id;
}

/* Whether the entry at `index` is the key's. *rule is set either way. */
ALWAYS_INLINE bool frame_cache_match(const struct frame_cache *cache, size_t index, uint64_t key,
                                     uint64_t module_id, struct cached_rule *rule)
{
    uint64_t bits = cache->entries[index].rule;
    memcpy(rule, &bits, sizeof *rule);
    uint64_t rest = cache->entries[index].checksum ^ frame_cache_checksum(key, bits, 0);
    return __builtin_expect(rest == 0, true) || rest == module_id;
}

typedef bool word_reader(void *context, uint64_t address, uint64_t *value);

/* Applies a rule of a kind up to CACHED_SIGNAL. If it fails, *frame is garbage. */
ALWAYS_INLINE bool frame_cache_apply(struct cached_rule rule, struct cached_frame *frame,
                                     word_reader *read, void *context)
{
    uint64_t sp = frame->sp, cfa_offset = (uint64_t)(8 * rule.cfa_slot);
    uint64_t slot = sp + UINT64_C(8) * rule.return_slot;
    if (__builtin_expect(rule.kind == CACHED_FROM_SP, true)) {
        frame->sp = slot + cfa_offset;
    } else if (rule.kind == CACHED_FROM_FP) {
        slot = frame->fp + UINT64_C(8) * rule.return_slot;
        frame->sp = slot + cfa_offset;
        if (frame->sp <= sp)
            return false;
    } else if (rule.kind == CACHED_REALIGNED) {
        return read(context, frame->fp + cfa_offset, &frame->sp) && frame->sp > sp &&
               read(context, frame->sp - 8, &frame->pc) && read(context, frame->fp, &frame->fp);
    } else if (!read(context, slot + cfa_offset, &frame->sp)) {
        return false;
    }
    return read(context, slot, &frame->pc) &&
           (rule.fp_slot == 0 || read(context, slot + (uint64_t)(8 * rule.fp_slot), &frame->fp));
}

#endif
