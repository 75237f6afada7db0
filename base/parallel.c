#include "base/parallel.h"

#include "base/macros.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

struct job {
    parallel_task *run;
    void *context;
    size_t task_count;
    atomic_size_t next_task, next_worker;
};

static void *work(void *opaque)
{
    struct job *job = opaque;
    size_t worker = job->next_worker++;
    for (size_t task; (task = job->next_task++) < job->task_count;)
        job->run(job->context, task, worker);
    return NULL;
}

static size_t count_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
}

/* The application's signals are not for our threads. */
static size_t start_threads(struct job *job, pthread_t *threads, size_t wanted)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    size_t started = 0;
    while (started < wanted && pthread_create(&threads[started], NULL, work, job) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

void parallel_run(parallel_task *run, void *context, size_t task_count)
{
    struct job job = {.run = run, .context = context, .task_count = task_count};
    pthread_t threads[PARALLEL_WORKER_LIMIT];
    size_t cpus = task_count > 1 ? count_cpus() : 1;
    size_t workers = MIN(MIN(task_count, cpus), PARALLEL_WORKER_LIMIT);
    size_t started = workers > 1 ? start_threads(&job, threads, workers - 1) : 0;
    work(&job);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

void parallel_run_if_large(parallel_task *run, void *context, size_t task_count, uint64_t bytes)
{
    if (bytes >= 128 * KIB)
        parallel_run(run, context, task_count);
    else
        work(&(struct job){.run = run, .context = context, .task_count = task_count});
}
