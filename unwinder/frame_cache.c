#include "unwinder/frame_cache.h"

#include "unwinder/rules.h"

/* A key is at its home, or else in a bucket that a real hash chooses. */
enum { BUCKET_SIZE = 4, PLACE_COUNT = 1 + BUCKET_SIZE };

static size_t place_of(const struct frame_cache *cache, uint64_t key, unsigned place)
{
    size_t hash = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    return place == 0 ? frame_cache_home(cache, key)
                      : (hash * BUCKET_SIZE + place - 1) & (cache->capacity - 1);
}

/* Returns PLACE_COUNT if the key is absent. */
static unsigned find_place(const struct frame_cache *cache, uint64_t key, uint64_t *module_id,
                           struct cached_rule *rule)
{
    uint16_t tried_offset = 0;
    for (unsigned place = 0; place < PLACE_COUNT; place++) {
        size_t index = place_of(cache, key, place);
        if (frame_cache_match(cache, index, key, *module_id, rule))
            return place;
        if (rule->id_offset == 0 || rule->id_offset == tried_offset || !cache->read_id)
            continue;
        tried_offset = rule->id_offset;
        *module_id = cache->read_id(key & ~FRAME_CACHE_EXACT, tried_offset);
        if (frame_cache_match(cache, index, key, *module_id, rule))
            return place;
    }
    return PLACE_COUNT;
}

bool frame_cache_find(const struct frame_cache *cache, uint64_t key, uint64_t *module_id,
                      struct cached_rule *rule)
{
    return find_place(cache, key, module_id, rule) < PLACE_COUNT;
}

/* The entry that is replaced varies, so that two keys cannot keep evicting each other. */
static unsigned choose_place(const struct frame_cache *cache, uint64_t key)
{
    uint64_t mixture = key;
    for (unsigned place = 0; place < PLACE_COUNT; place++) {
        uint64_t checksum = cache->entries[place_of(cache, key, place)].checksum;
        if (checksum == 0)
            return place;
        mixture = (mixture ^ checksum) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (unsigned)(mixture >> 32) % PLACE_COUNT;
}

void frame_cache_add(const struct frame_cache *cache, uint64_t key, struct cached_rule rule)
{
    uint64_t pc = key & ~FRAME_CACHE_EXACT, module_id = 0, bits;
    struct cached_rule old;
    unsigned place = find_place(cache, key, &module_id, &old);
    old.id_offset = 0;
    if ((place < PLACE_COUNT && memcmp(&old, &rule, sizeof rule) == 0) ||
        (cache->find_id_offset && !cache->find_id_offset(pc, &rule.id_offset)))
        return;
    module_id = rule.id_offset ? cache->read_id(pc, rule.id_offset) : 0;
    if (rule.id_offset && module_id == 0)
        return;
    memcpy(&bits, &rule, sizeof bits);
    size_t index = place_of(cache, key, place < PLACE_COUNT ? place : choose_place(cache, key));
    cache->entries[index].rule = bits;
    cache->entries[index].checksum = frame_cache_checksum(key, bits, module_id);
}

/* Stores a distance in bytes as words, and yields whether that is exact. */
#define TO_SLOT(slot, bytes)                                                                       \
    ((slot) = (__typeof__(slot))((bytes) / 8), 8 * (int64_t)(slot) == (bytes))

static bool is_set(uint64_t mask, unsigned index)
{
    return mask >> index & 1;
}

/* Where a register is saved, relative to the rule's base. */
static int64_t offset_of(const struct cfi_rule *rule, unsigned index)
{
    return (int64_t)rule->saved_at[index] +
           (is_set(rule->base_saved, index) ? 0 : rule->cfa_offset);
}

/* As gcc makes a frame that realigns the stack. */
static bool compress_realigned(const struct cpu *cpu, const struct cfi_rule *rule,
                               struct cached_rule *cached)
{
    unsigned fp = cpu->rules->frame_pointer;
    cached->kind = CACHED_REALIGNED;
    return rule->base == fp && is_set(rule->base_saved, fp) && rule->saved_at[fp] == 0 &&
           !is_set(rule->base_saved, cpu->pc) && rule->saved_at[cpu->pc] == -8 &&
           TO_SLOT(cached->cfa_slot, rule->cfa_offset);
}

static bool compress_slots(const struct cpu *cpu, const struct cfi_rule *rule,
                           struct cached_rule *cached)
{
    unsigned fp = cpu->rules->frame_pointer;
    int64_t return_offset = offset_of(rule, cpu->pc);
    return TO_SLOT(cached->return_slot, return_offset) &&
           TO_SLOT(cached->cfa_slot, rule->cfa_offset - return_offset) &&
           (!is_set(rule->saved, fp) ||
            (TO_SLOT(cached->fp_slot, offset_of(rule, fp) - return_offset) &&
             cached->fp_slot != 0));
}

static bool compress(const struct cpu *cpu, const struct cfi_rule *rule, bool is_signal,
                     struct cached_rule *cached)
{
    bool is_from_sp = rule->base == cpu->sp;
    if (cpu->word_size != 8 || !is_set(rule->saved, cpu->pc))
        return false;
    if (rule->kind == CFI_RULE_INDIRECT && !is_signal)
        return compress_realigned(cpu, rule, cached);
    if (is_signal) {
        cached->kind = CACHED_SIGNAL;
        return rule->kind == CFI_RULE_INDIRECT && is_from_sp && rule->base_saved == rule->saved &&
               compress_slots(cpu, rule, cached);
    }
    cached->kind = is_from_sp ? CACHED_FROM_SP : CACHED_FROM_FP;
    return rule->kind == CFI_RULE_SIMPLE &&
           (is_from_sp ? rule->cfa_offset > 0 : rule->base == cpu->rules->frame_pointer) &&
           compress_slots(cpu, rule, cached);
}

struct cached_rule frame_cache_compress(const struct cpu *cpu, const struct cfi_rule *rule,
                                        bool is_signal)
{
    struct cached_rule cached = {0};
    return compress(cpu, rule, is_signal, &cached) ? cached
                                                   : (struct cached_rule){.kind = CACHED_OTHER};
}
