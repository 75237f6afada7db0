// The places where C++ compilers put functions: namespaces, classes, templates and other functions.
#include <algorithm>

namespace shop
{
namespace
{
__attribute__((noinline)) int discount(int price)
{
    return price - price / 10;
}
} // namespace

template <typename Price> class Basket
{
    Price prices[64];

  public:
    __attribute__((noinline)) Price cheapest(int count)
    {
        std::sort(prices, prices + count, [](Price a, Price b) { return discount(a) < b; });
        return prices[0];
    }
};
} // namespace shop

int main(int count, char **)
{
    struct Clerk {
        __attribute__((noinline)) static int ring(int price)
        {
            return std::max(price, 3);
        }
    };
    static shop::Basket<int> basket;
    auto pay = [count](int price) __attribute__((noinline))
    {
        return std::min(price, count);
    };
    shop::Basket<int> *volatile chosen = count > 1 ? nullptr : &basket; // An argument crashes it.
    return pay(Clerk::ring(chosen->cheapest(count))); // NOLINT(clang-analyzer-core.CallAndMessage)
}
