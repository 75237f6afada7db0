/* Remembers, for each pc that a walk has checked, how to get from its frame to the caller's. Only
 * the pc, sp and frame pointer are followed, which is enough for nearly all compiled code.
 *
 * Any number of threads and signal handlers can share a cache, with no lock. Each entry has a
 * checksum in place of its key, so one that is half written or overwritten is only a miss. */
#ifndef FAULTLINE_UNWINDER_FRAME_CACHE_H
#define FAULTLINE_UNWINDER_FRAME_CACHE_H

#include "base/macros.h"
#include "unwinder/cfi_rule.h"

enum cached_kind {
    CACHED_NONE,
    CACHED_OTHER,     /* the pc is valid, but the step needs the full walker */
    CACHED_FROM_SP,   /* the return address is at sp + return_offset */
    CACHED_FROM_FP,   /* it is at the frame pointer + return_offset */
    CACHED_REALIGNED, /* the caller's sp is stored at the frame pointer + cfa_slot */
    CACHED_SIGNAL,    /* like CACHED_FROM_SP, but the caller's sp is stored, and its pc is exact */
    CACHED_OUTERMOST,
    CACHED_COROUTINE_START, /* outermost too; see FRAME_PLANTED */
};

/* A rule is packed into a word, so that it stays in a register. Slots count 8-byte words. */
typedef uint64_t cached_rule;

/* Each field's lowest bit and width. */
#define RULE_RETURN_OFFSET 0, 32
#define RULE_KIND 32, 3      /* enum cached_kind */
#define RULE_ID_INDEX 35, 10 /* see struct frame_cache */
#define RULE_FP_SLOT 45, 7   /* the saved frame pointer, from the return address; 0 if not saved */
#define RULE_CFA_SLOT 52, 12 /* the caller's sp, likewise */

ALWAYS_INLINE uint64_t rule_get(cached_rule rule, unsigned low, unsigned width)
{
    return rule >> low & ((UINT64_C(1) << width) - 1);
}

/* A slot, which may be negative, in bytes. */
ALWAYS_INLINE uint64_t rule_get_slot(cached_rule rule, unsigned low, unsigned width)
{
    return 8 * (uint64_t)((int64_t)(rule << (64 - low - width)) >> (64 - width));
}

/* A rule in which only this field is set. */
ALWAYS_INLINE cached_rule rule_make(uint64_t value, unsigned low, unsigned width)
{
    return rule_get(value, 0, width) << low;
}

struct frame_cache {
    /* Parallel arrays, zeroed at first. A checksum covers the key, the rule and the module's id. */
    cached_rule *rules;
    uint64_t *checksums;
    size_t capacity; /* a power of two */

    /* Both are NULL if no module is unloaded while the cache is in use. */

    /* Says at which 32-bit word of its first page the module at `pc` holds an id of its contents,
     * or 0 if it cannot be unloaded. Fails if nothing may be cached for the pc. */
    bool (*find_id_index)(uint64_t pc, unsigned *id_index);
    /* Reads that id from whichever module is at `pc` now, and combines it with its address. */
    uint64_t (*read_id)(uint64_t pc, unsigned id_index);
};

struct cached_frame {
    uint64_t pc, sp, fp;
};

/* A return address is its own key. An interrupted instruction there has another rule. */
#define FRAME_CACHE_EXACT (UINT64_C(1) << 63)

/* Looks in every place where the key may be. *module_id is the id of the latest unloadable module
 * that this walk has seen; start it at 0. */
bool frame_cache_find(const struct frame_cache *cache, uint64_t key, uint64_t *module_id,
                      cached_rule *rule);

void frame_cache_add(const struct frame_cache *cache, uint64_t key, cached_rule rule);

/* Gives CACHED_OTHER if the rule does not fit. */
cached_rule frame_cache_compress(const struct cpu *cpu, const struct cfi_rule *rule,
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
    return key ^ rule * UINT64_C(0xd3a9f07c5be18627) ^ module_id;
}

/* Whether the entry is the key's. *rule is set either way. An empty entry has CACHED_NONE. */
ALWAYS_INLINE bool frame_cache_match(const struct frame_cache *cache, size_t index, uint64_t key,
                                     uint64_t module_id, cached_rule *rule)
{
    *rule = cache->rules[index];
    __asm__("" : "+r"(*rule)); /* it must be read only once */
    uint64_t rest = cache->checksums[index] ^ frame_cache_checksum(key, *rule, 0);
    return LIKELY(rest == (rule_get(*rule, RULE_ID_INDEX) ? module_id : 0));
}

typedef bool word_reader(void *context, uint64_t address, uint64_t *value);

/* Fails, leaving garbage in *frame, if a read fails or the rule gives no caller. */
ALWAYS_INLINE bool frame_cache_apply(cached_rule rule, struct cached_frame *frame,
                                     word_reader *read, void *context)
{
    uint64_t sp = frame->sp, cfa_offset = rule_get_slot(rule, RULE_CFA_SLOT);
    uint64_t kind = rule_get(rule, RULE_KIND), return_offset = rule_get(rule, RULE_RETURN_OFFSET);
    uint64_t slot = sp + return_offset;
    if (LIKELY(kind == CACHED_FROM_SP)) {
        frame->sp = slot + cfa_offset;
    } else if (LIKELY(kind == CACHED_FROM_FP)) {
        slot = frame->fp + return_offset;
        frame->sp = slot + cfa_offset;
        if (frame->sp <= sp)
            return false;
    } else if (kind == CACHED_REALIGNED) {
        return read(context, frame->fp + cfa_offset, &frame->sp) && frame->sp > sp &&
               read(context, frame->sp - 8, &frame->pc) && read(context, frame->fp, &frame->fp);
    } else if (kind != CACHED_SIGNAL || !read(context, slot + cfa_offset, &frame->sp)) {
        return false;
    }
    return read(context, slot, &frame->pc) &&
           (rule_get(rule, RULE_FP_SLOT) == 0 ||
            read(context, slot + rule_get_slot(rule, RULE_FP_SLOT), &frame->fp));
}

#endif
