// Uses every kind of new and delete, as a program or as a plug-in. It is healthy.
#include <cstdint>
#include <cstdlib>
#include <new>
#include <pthread.h>
#include <string>

struct alignas(256) Wide {
    char bytes[300];
};

template <typename T> static bool can_use(T *volatile one, T *volatile many)
{
    bool is_aligned = (uintptr_t)one % alignof(T) == 0 && (uintptr_t)many % alignof(T) == 0;
    *one = many[2] = T();
    delete one;
    delete[] many;
    return is_aligned;
}

template <typename T> static bool can_allocate()
{
    return can_use(new T, new T[3]) && can_use(new (std::nothrow) T, new (std::nothrow) T[3]);
}

static bool failure_throws()
{
    static bool handler_ran;
    volatile size_t huge = SIZE_MAX / 4;
    std::set_new_handler([] {
        handler_ran = true;
        std::set_new_handler(nullptr);
    });
    try {
        ::operator delete(::operator new(huge));
    } catch (const std::bad_alloc &) {
        return handler_ran;
    }
    return false;
}

// In a plug-in this runs under the loader's lock, and the thread is the first to use an operator.
static bool run_thread()
{
    pthread_t thread;
    void *result = nullptr;
    auto allocate = [](void *mark) { return can_allocate<std::string>() ? mark : nullptr; };
    return pthread_create(&thread, nullptr, allocate, &thread) == 0 &&
           pthread_join(thread, &result) == 0 && result == &thread;
}
static const bool thread_ran = run_thread();

extern "C" int run_plugin(char *to_free)
{
    free(to_free);
    return !(thread_ran && can_allocate<long>() && can_allocate<std::string>() &&
             can_allocate<Wide>() && failure_throws());
}

int main()
{
    return run_plugin(nullptr);
}
