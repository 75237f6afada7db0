// Prints the nanoseconds that a throw and its catch take. throw_sites.py builds it as a program and
// as a plug-in. The environment says how many frames lie outside the catch, and how many inside.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

static volatile int sink;

__attribute__((noinline)) static void fail_below(long frames)
{
    if (frames <= 1 && sink == 0)
        throw std::runtime_error("no such key");
    if (frames > 1)
        fail_below(frames - 1);
    sink = 0;
}

// The best of many short rounds, which other processes disturb least.
__attribute__((noinline)) static double time_below(long frames, long inside)
{
    enum { ROUNDS = 60, THROWS = 50 };
    double best = frames > 1 ? time_below(frames - 1, inside) : 1e9;
    for (int round = 0; frames <= 1 && round < ROUNDS; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < THROWS; i++) {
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
    printf("%f\n", time_below(frame_count("OUTSIDE"), frame_count("INSIDE")));
}

int main()
{
    measure();
}
