/* Guarded blocks, and what is found wrong with their use. None of this changes errno. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_GUARDED_H
#define FAULTLINE_ADDONS_HEAP_GUARD_GUARDED_H

#include "addons/heap_guard/options.h"
#include "addons/heap_guard/sampler.h"
#include "addons/heap_guard/slots.h"

/* Call it once, before sampling starts. */
bool guarded_prepare(const struct guard_options *options);

/* For an allocation that is due. NULL if it is not chosen, does not fit or has a bad alignment; the
 * program's allocator then deals with it. An alignment of 0 stands for that of malloc(). */
void *guarded_allocate(size_t size, size_t alignment);

/* Counts an allocation, and guards it if its turn has come. */
ALWAYS_INLINE void *guarded_sample(size_t size, size_t alignment)
{
    return sampler_is_due() ? guarded_allocate(size, alignment) : NULL;
}

/* These take a pointer that the slots contain. */

/* Aborts, with a finding, unless it is the start of a live block. So does the next. */
void guarded_free(void *pointer);
size_t guarded_size_before_free(const void *pointer);

/* 0 unless it is the start of a live block. */
size_t guarded_size(const void *pointer);

/* These implement struct heap_guard. */
enum heap_verdict guarded_on_fault(uintptr_t address, uintptr_t pc);
struct heap_error guarded_pending_error(void);
bool guarded_recall(struct heap_finding *finding);
void guarded_forget(void);

#endif
