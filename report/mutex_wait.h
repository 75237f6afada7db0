/* The mutex for which a thread waits, from the arguments of its futex call and from glibc's
 * pthread_mutex_t, which records its holder. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_MUTEX_WAIT_H
#define FAULTLINE_REPORT_MUTEX_WAIT_H

#include "report/report.h"

/* The memory that a report must keep for mutex_wait_find(). It is empty unless the thread's
 * registers look like a wait for a mutex. */
struct range mutex_wait_memory(const struct report *report, const struct report_thread *thread);

struct mutex_wait {
    uint64_t mutex;      /* its address */
    uint32_t holder_tid; /* 0 if the thread is not known to wait for a mutex */
};

struct mutex_wait mutex_wait_find(const struct report *report, const struct report_thread *thread);

#endif
