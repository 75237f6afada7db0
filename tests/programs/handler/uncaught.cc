// Dies of the kind of exception that its argument names.
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace app
{
struct Mixin {
    virtual ~Mixin() = default;
    long padding[3] = {};
};

struct Multiple : Mixin, std::runtime_error {
    Multiple() : std::runtime_error("second base") {} // NOLINT(bugprone-throw-keyword-missing)
};

struct Virtual : Mixin, virtual std::exception {
    const char *what() const noexcept override
    {
        return "virtual base";
    }
};

struct Treacherous : std::exception {
    const char *what() const noexcept override
    {
        static int calls;
        return calls++ ? *static_cast<const char *volatile *>(nullptr) : "first call";
    }
};
} // namespace app

static void throw_kind(const std::string &kind)
{
    if (kind == "multiple")
        throw app::Multiple();
    if (kind == "virtual")
        throw app::Virtual();
    if (kind == "treacherous")
        throw app::Treacherous();
    if (kind == "int")
        throw 42;
    if (kind == "rethrown")
        std::rethrow_exception(std::make_exception_ptr(std::logic_error("again")));
    throw std::runtime_error("plain");
}

static void promise_not_to_throw() noexcept
{
    throw_kind("plain");
}

int main(int, char **argv)
{
    std::string kind = argv[1];
    if (kind == "noexcept")
        promise_not_to_throw();
    if (kind == "caught") {
        try {
            throw_kind(kind);
        } catch (...) {
            std::abort();
        }
    }
    throw_kind(kind);
}
