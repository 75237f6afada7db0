/* Giving each thread a ring, and taking it back when the thread exits. */
#ifndef FAULTLINE_ADDONS_RETURN_STACK_OWNER_H
#define FAULTLINE_ADDONS_RETURN_STACK_OWNER_H

#include "unwinder/return_ring.h"

#pragma GCC visibility push(default)

/* Only the pointer is thread-local: a thread's static storage lies at the top of its stack, in the
 * way of an overflow. */
extern _Thread_local struct return_ring *faultline_own_ring
    __attribute__((tls_model("initial-exec")));

/* Sets faultline_own_ring and returns it, or NULL if the thread can have none. It takes no lock. */
struct return_ring *faultline_claim_ring(void);

#pragma GCC visibility pop

#endif
