// The ways in which a C++ program ends up in abort().
#include <stdexcept>
#include <string>

namespace shop
{
struct Sold : std::runtime_error {
    using std::runtime_error::runtime_error;
};

__attribute__((noipa)) void buy(const std::string &how)
{
    if (how == "object")
        throw Sold("no apples left");
    if (how == "number")
        throw 7;
    std::terminate();
}
} // namespace shop

int main(int, char **argv)
{
    shop::buy(argv[1]);
}
