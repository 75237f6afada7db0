// The ways in which a C++ program ends up in abort().
#include <stdexcept>
#include <string>

namespace shop
{
struct Sold : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Item {
    Item()
    {
        show();
    }
    __attribute__((noipa)) void show()
    {
        price();
    }
    virtual void price() = 0;
};

struct Apple : Item {
    void price() override {}
};

__attribute__((noipa)) void buy(const std::string &how)
{
    if (how == "object")
        throw Sold("no apples left");
    if (how == "number")
        throw 7;
    if (how == "pure")
        Apple().price();
    std::terminate();
}
} // namespace shop

int main(int, char **argv)
{
    shop::buy(argv[1]);
}
