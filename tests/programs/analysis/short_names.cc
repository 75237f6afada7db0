// Crashes in functions whose names are easily confused. Usage: short_names NUMBER
#include <cstdlib>
#include <exception>
#include <functional>
#include <string>
#ifndef __clang__
#include <coroutine>
#endif

static int *volatile nowhere;
static volatile int yes = 1;
std::function<void()> job;

namespace
{
struct Reader {
    void run()
    {
        *nowhere = 1;
    }
};
struct Writer {
    __attribute__((noinline)) void run()
    {
        *nowhere = 2;
    }
};
} // namespace
struct Key {
    void operator<(int)
    {
        *nowhere = 3;
    }
    void operator>(int)
    {
        *nowhere = 4;
    }
    template <class T> void operator<<(T)
    {
        *nowhere = 5;
    }
};
struct Ui {
    static void wire()
    {
        job = [] { *nowhere = 6; };
    }
};
static void start_disk()
{
    job = [] { *nowhere = 7; };
}
template <class T> __attribute__((noinline)) std::string render(T)
{
    *nowhere = 8;
    return "";
}

namespace std
{
__attribute__((noinline)) void clear_cell(int *cell)
{
    *cell = 0;
}
} // namespace std
__attribute__((noinline)) void reset()
{
    std::clear_cell(nowhere);
}

[[noreturn]] void refuse()
{
    throw 1;
}
void load()
{
    if (yes)
        refuse();
}

#ifndef __clang__
struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<> handle;
};
Task serve(int value)
{
    *nowhere = value;
    co_return;
}
#endif

int main(int, char **words)
{
    std::set_terminate([] {
        if (yes)
            abort();
    });
    void (*volatile bugs[])() = {
        [] { Reader().run(); },
        [] { Writer().run(); },
        [] { Key() < 0; },
        [] { Key() > 0; },
        [] { Key() << 0; },
        [] {
            Ui::wire();
            job();
        },
        [] {
            start_disk();
            job();
        },
        [] { render(1.5); },
        load,
        [] {
            reset();
            yes = 2;
        },
#ifndef __clang__
        [] { serve(1).handle.resume(); },
#endif
    };
    bugs[atoi(words[1])]();
}
