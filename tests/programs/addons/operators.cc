// Uses every kind of new and delete, as a program or as a plug-in. It is healthy.
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string>
#include <thread>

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

// In a plug-in this runs under the loader's lock.
static const bool thread_ran = (std::thread([] { can_allocate<std::string>(); }).join(), true);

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
