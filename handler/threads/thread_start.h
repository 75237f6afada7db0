/* Giving every new thread an alternate stack, by standing in for pthread_create() and
 * thrd_create(). */
#ifndef FAULTLINE_HANDLER_THREADS_THREAD_START_H
#define FAULTLINE_HANDLER_THREADS_THREAD_START_H

#include "base/error.h"

/* Protects the calling thread until it exits. */
bool thread_protect(struct faultline_error *error);
void thread_unprotect(void);

#endif
