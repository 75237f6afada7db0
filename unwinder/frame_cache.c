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

static bool matches(const struct frame_cache *cache, size_t index, uint64_t key, uint64_t module_id,
                    cached_rule *rule)
{
    return frame_cache_match(cache, index, key, module_id, rule) &&
           rule_get(*rule, RULE_KIND) != CACHED_NONE;
}

/* Returns PLACE_COUNT if the key is absent. */
static unsigned find_place(const struct frame_cache *cache, uint64_t key, uint64_t *module_id,
                           cached_rule *rule)
{
    unsigned tried_index = 0;
    for (unsigned place = 0; place < PLACE_COUNT; place++) {
        size_t index = place_of(cache, key, place);
        if (matches(cache, index, key, *module_id, rule))
            return place;
        unsigned id_index = (unsigned)rule_get(*rule, RULE_ID_INDEX);
        if (id_index == 0 || id_index == tried_index || !cache->read_id)
            continue;
        tried_index = id_index;
        *module_id = cache->read_id(key & ~FRAME_CACHE_EXACT, id_index);
        if (matches(cache, index, key, *module_id, rule))
            return place;
    }
    return PLACE_COUNT;
}

bool frame_cache_find(const struct frame_cache *cache, uint64_t key, uint64_t *module_id,
                      cached_rule *rule)
{
    return find_place(cache, key, module_id, rule) < PLACE_COUNT;
}

/* The entry that is replaced varies, so that two keys cannot keep evicting each other. */
static unsigned choose_place(const struct frame_cache *cache, uint64_t key)
{
    uint64_t mixture = key;
    for (unsigned place = 0; place < PLACE_COUNT; place++) {
        uint64_t checksum = cache->checksums[place_of(cache, key, place)];
        if (checksum == 0)
            return place;
        mixture = (mixture ^ checksum) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (unsigned)(mixture >> 32) % PLACE_COUNT;
}

void frame_cache_add(const struct frame_cache *cache, uint64_t key, cached_rule rule)
{
    uint64_t pc = key & ~FRAME_CACHE_EXACT, module_id = 0;
    cached_rule old;
    unsigned place = find_place(cache, key, &module_id, &old), id_index = 0;
    if ((place < PLACE_COUNT && (old & ~rule_make(UINT64_MAX, RULE_ID_INDEX)) == rule) ||
        (cache->find_id_index && !cache->find_id_index(pc, &id_index)))
        return;
    module_id = id_index ? cache->read_id(pc, id_index) : 0;
    if (id_index && module_id == 0)
        return;
    rule |= rule_make(id_index, RULE_ID_INDEX);
    size_t index = place_of(cache, key, place < PLACE_COUNT ? place : choose_place(cache, key));
    cache->rules[index] = rule;
    cache->checksums[index] = frame_cache_checksum(key, rule, module_id);
}

/* Fails if the distance does not fit. */
static bool set_slot(cached_rule *rule, int64_t bytes, unsigned low, unsigned width)
{
    *rule |= rule_make((uint64_t)(bytes / 8), low, width);
    return rule_get_slot(*rule, low, width) == (uint64_t)bytes;
}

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
                               cached_rule *cached)
{
    unsigned fp = cpu->rules->frame_pointer;
    *cached = rule_make(CACHED_REALIGNED, RULE_KIND);
    return rule->base == fp && is_set(rule->base_saved, fp) && rule->saved_at[fp] == 0 &&
           !is_set(rule->base_saved, cpu->pc) && rule->saved_at[cpu->pc] == -8 &&
           set_slot(cached, rule->cfa_offset, RULE_CFA_SLOT);
}

static bool compress_slots(const struct cpu *cpu, const struct cfi_rule *rule,
                           enum cached_kind kind, cached_rule *cached)
{
    unsigned fp = cpu->rules->frame_pointer;
    int64_t return_offset = offset_of(rule, cpu->pc),
            fp_offset = offset_of(rule, fp) - return_offset;
    *cached = rule_make(kind, RULE_KIND) | rule_make((uint64_t)return_offset, RULE_RETURN_OFFSET);
    return return_offset >= 0 &&
           set_slot(cached, rule->cfa_offset - return_offset, RULE_CFA_SLOT) &&
           (!is_set(rule->saved, fp) ||
            (fp_offset != 0 && set_slot(cached, fp_offset, RULE_FP_SLOT)));
}

static bool compress(const struct cpu *cpu, const struct cfi_rule *rule, bool is_signal,
                     cached_rule *cached)
{
    if (cpu->word_size != 8 || !is_set(rule->saved, cpu->pc))
        return false;
    if (is_signal)
        return rule->kind == CFI_RULE_INDIRECT && rule->base == cpu->sp &&
               rule->base_saved == rule->saved && compress_slots(cpu, rule, CACHED_SIGNAL, cached);
    if (rule->kind != CFI_RULE_SIMPLE)
        return rule->kind == CFI_RULE_INDIRECT && compress_realigned(cpu, rule, cached);
    if (rule->base == cpu->sp)
        return rule->cfa_offset > 0 && compress_slots(cpu, rule, CACHED_FROM_SP, cached);
    return rule->base == cpu->rules->frame_pointer &&
           compress_slots(cpu, rule, CACHED_FROM_FP, cached);
}

cached_rule frame_cache_compress(const struct cpu *cpu, const struct cfi_rule *rule, bool is_signal)
{
    cached_rule cached;
    return compress(cpu, rule, is_signal, &cached) ? cached : rule_make(CACHED_OTHER, RULE_KIND);
}
