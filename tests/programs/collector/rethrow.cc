// Ends with an exception whose first stack is gone.
#include <stdexcept>

static volatile int item_count;

static __attribute__((noinline)) void find_item()
{
    if (item_count == 0)
        throw std::out_of_range("no such item");
}

static __attribute__((noinline)) void price_of()
{
    find_item();
    __asm__ volatile(""); // not a tail call
}

int main() // NOLINT(bugprone-exception-escape)
{
    try {
        price_of();
    } catch (...) {
        throw;
    }
}
