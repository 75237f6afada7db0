// Prints the nanoseconds that a throw and its catch take. throw_sites.py builds it as a program and
// as a plug-in. The environment says how many frames lie outside the catch, and how many inside.
#include <algorithm>
#include <alloca.h>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

static volatile int sink;
static void *volatile gap;

__attribute__((noinline)) static void fail_below(long frames)
{
    if (frames <= 1 && sink == 0)
        throw std::runtime_error("no such key");
    if (frames > 1)
        fail_below(frames - 1);
    sink = 0;
}

// The best of many short rounds, which other processes disturb least. If it `moves`, each throw
// starts from another sp, so that its stack is never one that has been seen before.
template <bool moves> __attribute__((noinline)) static double time_below(long frames, long inside)
{
    enum { ROUNDS = 60, THROWS = 50 };
    double best = frames > 1 ? time_below<moves>(frames - 1, inside) : 1e9;
    for (int round = 0; frames <= 1 && round < ROUNDS; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < THROWS; i++) {
            if (moves)
                gap = alloca(1);
            try {
                fail_below(inside);
            } catch (const std::exception &) {
            }
        }
        std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
        best = std::min(best, time.count() / THROWS);
    }
    sink = 0;
    return best;
}

static long frame_count(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtol(value, nullptr, 10) : 1;
}

extern "C" void measure()
{
    auto time = getenv("MOVES") ? time_below<true> : time_below<false>;
    printf("%f\n", time(frame_count("OUTSIDE"), frame_count("INSIDE")));
}

int main()
{
    measure();
}
