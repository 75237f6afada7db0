// Ways for an exception to lose its origin. It is both a program and a plug-in.
#include <cerrno>
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <dlfcn.h>
#include <future>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define KEPT extern "C" __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))

static volatile int always = 1, calls;
static std::atomic<int> alive;

struct failure : std::exception {
    failure()
    {
        alive++;
    }
    failure(const failure &other) : std::exception(other)
    {
        alive++;
    }
    ~failure() override
    {
        alive--;
    }
};

struct uncopyable {
    uncopyable() = default;
    uncopyable(const uncopyable &)
    {
        throw 0;
    }
};

KEPT void origin()
{
    if (always) {
        dprintf(STDOUT_FILENO, "%d\n", gettid());
        throw failure(); // the origin
    }
}

KEPT void decoy()
{
    if (always)
        throw failure();
}

KEPT __attribute__((noreturn)) void complain()
{
    throw failure();
}

KEPT void validate()
{
    if (always)
        complain();
}

KEPT void descend(int depth)
{
    depth > 0 ? descend(depth - 1) : origin();
    calls = 1;
}

__attribute__((noinline)) static std::exception_ptr capture(void (*thrower)())
{
    try {
        thrower();
    } catch (...) {
        return std::current_exception();
    }
    return nullptr;
}

KEPT void plain()
{
    origin();
    calls = 1;
}

KEPT void through_noexcept() noexcept // NOLINT(bugprone-exception-escape)
{
    std::vector<int> cleaned_up(static_cast<size_t>(always));
    origin();
}

// Up to version 13, GCC calls std::terminate() here without catching the exception.
KEPT void mismatched_catch() noexcept // NOLINT(bugprone-exception-escape)
{
    try {
        origin();
    } catch (int) {
    }
}

KEPT void while_handling()
{
    std::exception_ptr held = capture(decoy), made = std::make_exception_ptr(failure());
    try {
        throw 0;
    } catch (int) {
        mismatched_catch();
    }
}

KEPT void below_a_handler()
{
    capture(mismatched_catch);
}

KEPT void while_unwinding()
{
    struct guard {
        ~guard()
        {
            origin();
        } // NOLINT(bugprone-exception-escape)
    };
    capture([] {
        guard last;
        decoy();
    });
}

KEPT void rethrown()
{
    try {
        origin();
    } catch (...) {
        capture(decoy);
        throw;
    }
}

KEPT void among_many()
{
    std::vector<std::exception_ptr> held(6000);
    for (size_t i = 0; i < held.size(); i++)
        held[i] = capture(i == 5000 ? origin : decoy);
    std::rethrow_exception(held[5000]);
}

KEPT void from_future()
{
    std::async(std::launch::async, origin).get();
}

KEPT void in_thread()
{
    std::thread(origin).join();
}

KEPT void after_fork()
{
    capture(decoy);
    if (fork() == 0)
        rethrown();
    wait(nullptr);
    _exit(0);
}

struct task {
    static inline std::exception_ptr error;
    struct promise_type {
        task get_return_object()
        {
            return {};
        }
        std::suspend_never initial_suspend()
        {
            return {};
        }
        std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void() {}
        void unhandled_exception()
        {
            error = std::current_exception();
        }
    };
};

static task coroutine()
{
    co_await std::suspend_never();
    origin();
}

KEPT void from_coroutine()
{
    coroutine();
    std::rethrow_exception(task::error);
}

KEPT void deep()
{
    descend(100);
}

#ifdef __x86_64__
// It has a frame pointer and no CFI, like the code of a JIT.
extern "C" void call_without_cfi(void (*function)());
__asm__(".pushsection .text; .type call_without_cfi, @function; call_without_cfi:"
        "push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret;"
        ".size call_without_cfi, . - call_without_cfi; .popsection");

KEPT void without_cfi()
{
    static std::exception_ptr held;
    call_without_cfi([] { held = capture(origin); });
    std::rethrow_exception(held);
}
#endif

KEPT void in_library()
{
    std::rethrow_exception(capture([] { calls = std::stoi("none"); }));
}

KEPT void through_helper()
{
    std::rethrow_exception(capture(validate));
}

KEPT void made()
{
    capture(decoy);
    std::promise<void> promise;
    promise.set_exception(std::make_exception_ptr(failure()));
    promise.get_future().get();
}

KEPT void replaced()
{
    try {
        decoy();
    } catch (...) {
        origin();
    }
}

KEPT void abort_in_catch()
{
    try {
        decoy();
    } catch (...) {
        abort();
    }
}

KEPT void pure_call_in_catch()
{
    try {
        decoy();
    } catch (...) {
        abi::__cxa_pure_virtual();
    }
}

#define UNWRAPPED(name)                                                                            \
    reinterpret_cast<decltype(&abi::name)>(dlsym(dlopen(getenv("RUNTIME"), RTLD_NOW), #name))

// Throws past the wrappers, as a private runtime does, from an address that was recorded before.
KEPT void unseen()
{
    auto *type = const_cast<std::type_info *>(&typeid(char));
#ifdef __GLIBCXX__
    auto start = UNWRAPPED(__cxa_init_primary_exception);
    void *object = abi::__cxa_allocate_exception(1);
    abi::__cxa_init_primary_exception(object, type, nullptr);
    abi::__cxa_free_exception(object); // as make_exception_ptr() does if the constructor fails
    CHECK(abi::__cxa_allocate_exception(1) == object);
    start(object, type, nullptr);
    std::rethrow_exception(*reinterpret_cast<std::exception_ptr *>(&object));
#else
    auto start = UNWRAPPED(__cxa_throw);
    capture(decoy);
    start(abi::__cxa_allocate_exception(sizeof(failure)), type, nullptr);
#endif
}

static void throw_and_catch()
{
    std::vector<std::exception_ptr> held(200);
    for (size_t i = 0; i < 3 * held.size(); i++) {
        held[i % held.size()] = i % 3 ? capture(decoy) : std::make_exception_ptr(failure());
        (void)std::make_exception_ptr(uncopyable());
        errno = EDOM;
        try {
            std::rethrow_exception(capture(decoy));
        } catch (const failure &) {
            CHECK(errno == EDOM && std::uncaught_exceptions() == 0);
        }
    }
}

KEPT void healthy()
{
    std::thread first(throw_and_catch), second(throw_and_catch);
    first.join();
    second.join();
    CHECK(alive == 0 && !std::current_exception());
}

// The loader holds its lock while it runs constructors.
__attribute__((constructor)) static void throw_while_loading()
{
    try { // A runtime that is bound lazily needs the loader's lock for its own first throw.
        (void)std::stoi("none");
    } catch (const std::invalid_argument &) {
        errno = 0;
    }
    std::thread([] { CHECK(capture(decoy)); }).join();
}

int main(int, char **arguments) // NOLINT(bugprone-exception-escape)
{
    CHECK(!dlerror());
#define SCENARIO(name) (strcmp(arguments[1], #name) == 0 ? name() : (void)0)
    SCENARIO(plain), SCENARIO(through_noexcept), SCENARIO(rethrown), SCENARIO(among_many);
    SCENARIO(from_future), SCENARIO(in_thread), SCENARIO(after_fork), SCENARIO(from_coroutine);
    SCENARIO(deep), SCENARIO(in_library), SCENARIO(through_helper), SCENARIO(made);
    SCENARIO(replaced), SCENARIO(abort_in_catch), SCENARIO(unseen), SCENARIO(healthy);
    SCENARIO(while_handling), SCENARIO(below_a_handler), SCENARIO(while_unwinding);
    SCENARIO(pure_call_in_catch);
#ifdef __x86_64__
    SCENARIO(without_cfi);
#endif
    return 0;
}
