// Crashes in a lambda in a method, under variables of C++'s own kinds of type.
#include <string>

int *volatile nowhere;

namespace shapes
{
enum class Fill : unsigned char { none, solid = 200 };

struct Tag {
};

struct Base {
    int id = 9;
};

struct Square : Tag, Base {
    static const int corners = 4;
    double side = 2.5;
    Fill fill = Fill::solid;

    __attribute__((noinline)) int scale(const int &factor, const std::string &name)
    {
        int offset = 3;
        auto apply = [offset](int amount) __attribute__((noinline))
        {
            *nowhere = amount + offset;
        };
        apply(factor);
        return id + static_cast<int>(name.size());
    }
};

template <typename... Numbers> __attribute__((noinline)) int draw(Numbers... numbers)
{
    Square square;
    std::string name = "short";
    return square.scale((numbers + ...), name);
}
} // namespace shapes

int main()
{
    return shapes::draw(1, 5);
}
