// Only the C++ runtime throws here, so the program refers to nothing in the throw sites library.
#include <faultline/faultline.h>

#include <bitset>

static bool look_up(size_t index)
{
    return std::bitset<1>().test(index);
}

int main() // NOLINT(bugprone-exception-escape)
{
    faultline_init(nullptr);
    try {
        return look_up(1);
    } catch (...) {
        throw;
    }
}
