// Two functions that fail through each logging library. Usage: failed_checks NUMBER
#include <absl/base/internal/raw_logging.h>
#include <glog/logging.h>

// Declared here, so that the libraries alone need to be installed.
extern "C" void g_log(const char *domain, int level, const char *format, ...);
extern "C" char *g_strdup(const char *text);
[[noreturn]] void qt_assert(const char *condition, const char *file, int line) noexcept;

static volatile int zero, sink;

#define TWICE(name, statement)                                                                     \
    void name##_first()                                                                            \
    {                                                                                              \
        statement;                                                                                 \
        sink = __LINE__;                                                                           \
    }                                                                                              \
    void name##_second()                                                                           \
    {                                                                                              \
        statement;                                                                                 \
        sink = -__LINE__;                                                                          \
    }
TWICE(glog, CHECK(zero) << "message")
TWICE(abseil, ABSL_RAW_CHECK(zero, "message"))
TWICE(glib, if (!zero) g_log("test", 1 << 2, "message"))
TWICE(qt, if (!zero) qt_assert("zero", __func__, 1))
TWICE(copy, g_strdup(reinterpret_cast<char *>(zero + 8L)))

int main(int, char **words)
{
    void (*volatile bugs[])() = {glog_first, glog_second, abseil_first, abseil_second,
                                 glib_first, glib_second, qt_first,     qt_second,
                                 copy_first, copy_second};
    bugs[atoi(words[1])]();
}
