// Crashes in code that acts for its caller, or that lies just after another function's fatal call.
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <string>
#include <typeinfo>

volatile int chosen, sink;
std::mutex *volatile missing;

void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

void *volatile kept;

__attribute__((noinline)) void read_table()
{
    kept = xmalloc(-static_cast<size_t>(chosen));
}

__attribute__((noinline)) void take_lock()
{
    std::lock_guard<std::mutex> guard(*missing);
    sink = 1;
}

// GCC puts its call just before the throw below, and its argument is then on the stack too.
[[noreturn]] __attribute__((noinline, cold)) void reject(const char *why, const std::type_info &)
{
    throw std::runtime_error(why);
}

__attribute__((noinline, weak)) bool is_chosen(int number)
{
    return chosen == number;
}

inline void read_number()
{
    if (is_chosen(3))
        throw std::logic_error("no number");
}

inline void read_unit(const std::string &text, long unit)
{
    if (unit == 7 + sink)
        reject(text.c_str(), typeid(std::logic_error));
}

__attribute__((noinline)) void read_line(const std::string &text, long unit)
{
    if (chosen == 4)
        read_unit(text, unit);
    read_number();
    sink = static_cast<int>(unit);
}

int main(int, char **argv)
{
    chosen = atoi(argv[1]);
    if (chosen == 1)
        read_table();
    if (chosen == 2)
        take_lock();
    read_line(argv[0], 7 + sink);
}
