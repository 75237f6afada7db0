// Crashes in a deeply nested template, beside 99 threads that have one stack.
#include <faultline/faultline.h>

#include <pthread.h>
#include <unistd.h>

template <typename First, typename Second> struct PairOfThings {
};

template <int depth> struct Nested {
    using Type = PairOfThings<typename Nested<depth - 1>::Type, typename Nested<depth - 1>::Type>;
};

template <> struct Nested<0> {
    using Type = int;
};

template <typename Value> struct DocumentVisitor {
    static __attribute__((noinline)) void visit_every_paragraph(volatile int *volatile count)
    {
        *count = 1;
    }
};

static pthread_barrier_t started;

static void *wait_for_work(void *)
{
    pthread_barrier_wait(&started);
    for (;;)
        pause();
}

int main()
{
    const unsigned worker_count = 99;
    if (faultline_init(nullptr) != FAULTLINE_OK)
        return 1;
    pthread_barrier_init(&started, nullptr, worker_count + 1);
    for (unsigned i = 0; i < worker_count; i++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, wait_for_work, nullptr);
    }
    pthread_barrier_wait(&started);
    usleep(200000);
    DocumentVisitor<Nested<7>::Type>::visit_every_paragraph(nullptr);
}
