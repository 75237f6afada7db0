// A C++ library for C programs to load.
#include <pthread.h>

#include <cstdio>
#include <stdexcept>

extern "C" void plugin_call(void (*callee)())
{
    callee();
    std::puts("returned");
}

extern "C" void plugin_throw()
{
    throw std::out_of_range("from the plug-in");
}

namespace
{
struct Witness {
    ~Witness()
    {
        std::puts("destroyed");
    }
};
} // namespace

extern "C" void *plugin_unwind(void *)
{
    try {
        plugin_throw();
    } catch (const std::exception &caught) {
        std::puts(caught.what());
    }
    Witness witness;
    pthread_exit(nullptr);
}
