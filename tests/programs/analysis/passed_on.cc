// Bugs whose failure shows in a function that only passes it on. Usage: passed_on NUMBER
#include <cstdlib>
#include <stdexcept>
#include <vector>

#define NOINLINE __attribute__((noinline))

static volatile int sink, yes = 1;
static void (*volatile target)();

namespace shop
{
// Only its name gives this one away, and only their code the others.
inline void require(int condition)
{
    if (!condition)
        abort();
}
inline void must(bool condition)
{
    if (!condition)
        abort();
}
struct Rules {
    static NOINLINE void insist(bool condition)
    {
        if (!condition)
            abort();
    }
};
inline void demand(bool condition, const char *message)
{
    if (!condition)
        throw std::logic_error(message);
}
} // namespace shop

NOINLINE void by_scoped_name()
{
    shop::require(!yes);
    sink = 1;
}
NOINLINE void by_inlined_check()
{
    shop::must(!yes);
    sink = 2;
}
NOINLINE void by_called_check()
{
    shop::Rules::insist(!yes);
    sink = 3;
}
NOINLINE void by_last_check()
{
    shop::Rules::insist(yes == 2);
}
NOINLINE void by_throwing_check()
{
    shop::demand(!yes, "no stock");
    sink = 4;
}

// These look like checks, but hold their own conditions.
NOINLINE void set_mode(bool is_fast)
{
    if (yes)
        abort();
    sink = is_fast;
}
struct Cart {
    int count = yes;
    void check(const char *name) const
    {
        if (count > *name)
            abort();
    }
    static NOINLINE void verify()
    {
        if (yes > 0)
            abort();
    }
};

// The optimizer sees that this always throws.
NOINLINE void load()
{
    try {
        sink = std::vector<int>().at(yes);
    } catch (...) {
        sink = 5;
        throw;
    }
}

NOINLINE void parse()
{
    if (yes)
        throw std::runtime_error("bad syntax");
}
NOINLINE void save()
{
    if (yes)
        throw std::runtime_error("disk full");
}
// Neither of these can be told from the other, so neither may be named.
NOINLINE void read_head()
{
    if (yes)
        throw std::runtime_error("too short");
}
NOINLINE void read_tail()
{
    if (yes > 0)
        throw std::runtime_error("too short");
}
NOINLINE void guard() noexcept
{
    target();
    sink = 6;
}
NOINLINE void logged()
{
    try {
        target();
    } catch (...) {
        sink = 7;
        throw;
    }
}

NOINLINE void dispatch()
{
    target();
    sink = 8;
}
NOINLINE void dispatch_last()
{
    target();
}

template <void (*function)()> NOINLINE void traced()
{
    function();
    sink = 9;
}
NOINLINE void check_cart()
{
    Cart().check("");
    sink = 11;
}
NOINLINE void choose_mode()
{
    set_mode(yes);
    sink = 10;
}

int main(int, char **words)
{
    static long data;
    auto in_data = reinterpret_cast<void (*)()>(&data);
    const struct {
        void (*run)(), (*target)();
    } bugs[] = {{by_scoped_name},
                {by_inlined_check},
                {by_called_check},
                {traced<by_last_check>},
                {by_throwing_check},
                {choose_mode},
                {traced<Cart::verify>},
                {traced<load>},
                {guard, parse},
                {guard, save},
                {logged, parse},
                {logged, save},
                {logged, read_head},
                {logged, read_tail},
                {dispatch, nullptr},
                {dispatch, in_data},
                {traced<dispatch_last>, in_data},
                {check_cart}};
    long number = strtol(words[1], nullptr, 10);
    target = bugs[number].target;
    bugs[number].run();
    return sink;
}
