#include "unwinder/methods/return_stack.h"

#include "base/macros.h"
#include "unwinder/methods/prologue.h"
#include "unwinder/return_ring.h"

enum { ABANDONED_LIMIT = 8 }; /* entries of other functions that may lie before the callee's */
enum { JUST_LEFT = -1 };      /* the age of the call whose exit hook ran last */

static const struct return_entry *entry_at(const struct step *step, int age)
{
    return return_ring_entry(step->cursor->return_ring, age);
}

static struct walk_frame frame_at(const struct cpu *cpu, uint64_t pc, uint64_t sp)
{
    struct walk_frame frame = {.trust = TRUST_RETURN_STACK};
    registers_set(&frame.registers, cpu->pc, pc);
    registers_set(&frame.registers, cpu->sp, sp);
    return frame;
}

/* What the stack now holds as the caller of an entry's function. The entry's own pc and sp are used
 * because they cannot have been overwritten. */
static bool read_from_stack(const struct step *step, const struct return_entry *entry,
                            struct walk_frame *caller)
{
    struct walk_frame at_hook = frame_at(step->target->cpu, entry->pc, entry->sp);
    struct step from_hook;
    step_begin(&from_hook, step->cursor, &at_hook);
    struct range function;
    if (!step_find_function(&from_hook, &function))
        function.start = entry->function;
    return prologue_undo(&from_hook, function.start, caller) &&
           step_moves_outward(&from_hook, caller);
}

static bool is_callees(const struct step *step, const struct return_entry *entry)
{
    struct range function;
    struct walk_frame unused;
    return step_pc(step, step->callee) == entry->pc ||
           (step_find_function(step, &function) && range_contains(function, entry->pc - 1)) ||
           (step_sp(step, step->callee) <= entry->sp &&
            prologue_undo(step, entry->function, &unused));
}

static void take_entry(struct step *step, int age)
{
    struct walk_cursor *cursor = step->cursor;
    const struct return_entry *entry = entry_at(step, age);
    struct walk_frame found;
    bool is_read = read_from_stack(step, entry, &found);
    uint64_t sp = is_read ? step_sp(step, &found) : entry->sp + step->target->cpu->word_size;
    step->caller = frame_at(step->target->cpu, entry->return_address, sp);
    cursor->return_age = age + 1;
    if (is_read && step_pc(step, &found) == entry->return_address)
        step->caller.registers = found.registers;
    else if (is_read && !cursor->overwritten.detected)
        cursor->overwritten = (struct overwritten_return){
            true, cursor->depth, entry->return_address, step_pc(step, &found)};
}

static bool resume_at(struct step *step, int age)
{
    const struct return_entry *entry = entry_at(step, age);
    step->caller = frame_at(step->target->cpu, entry->pc, entry->sp);
    step->cursor->return_age = age;
    return true;
}

/* A function has run its exit hook by the time it returns through an overwritten address. Its entry
 * counts if its return address lay in the very slot at which the stack is broken. */
static bool use_just_left(struct step *step)
{
    const struct return_entry *entry = entry_at(step, JUST_LEFT);
    struct walk_frame found;
    if (!step->has_bad_caller || step->cursor->return_age != JUST_LEFT || !entry ||
        !read_from_stack(step, entry, &found) ||
        step_sp(step, &found) != step_sp(step, &step->bad_caller) ||
        step_pc(step, &found) == entry->return_address)
        return false;
    if (!is_callees(step, entry))
        return resume_at(step, JUST_LEFT);
    take_entry(step, JUST_LEFT);
    return true;
}

/* An entry that lies in the callee's frame may also be that of an abandoned call. */
bool return_stack_step(struct step *step, bool has_caller)
{
    if (has_caller && (step->caller.flags & FRAME_EXACT_PC))
        return false;
    if (!has_caller && use_just_left(step))
        return true;
    int age = step->cursor->return_age;
    if (age == JUST_LEFT && step->callee->trust != TRUST_RETURN_STACK)
        age = 0;
    int mismatches = 0;
    for (const struct return_entry *entry; (entry = entry_at(step, age)); age++) {
        if (entry->sp < step_sp(step, step->callee) ||
            (has_caller && entry->sp >= step_sp(step, &step->caller)))
            continue;
        if (has_caller && entry->return_address == step_pc(step, &step->caller)) {
            step->cursor->return_age = age + 1;
            return false;
        }
        if (is_callees(step, entry)) {
            take_entry(step, age);
            return true;
        }
        if (++mismatches == ABANDONED_LIMIT)
            break;
    }
    return false;
}

bool return_stack_resume(struct step *step, bool has_caller)
{
    if (has_caller && step->caller.trust != TRUST_TROLL_LIKELY)
        return false;
    if (use_just_left(step))
        return true;
    int age = MAX(step->cursor->return_age, 0);
    const struct return_entry *entry;
    while ((entry = entry_at(step, age)) && entry->sp <= step_sp(step, step->callee))
        age++;
    return entry && (!has_caller || step_sp(step, &step->caller) > entry->sp) &&
           resume_at(step, age);
}
