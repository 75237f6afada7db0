// Ends through glog, or with -DABSEIL through Abseil's logging.
//
//   google WAY NUMBER
#if __has_include(<absl/log/check.h>) && defined(ABSEIL)
#include <absl/log/check.h>
#include <absl/log/log.h>
#else
#define GLOG_USE_GLOG_EXPORT
#include <glog/logging.h>
#endif

#include <cstdlib>
#include <string>
#include <thread>

namespace
{

__attribute__((noinline)) void fail(const std::string &way, int number)
{
    LOG(ERROR) << "not fatal";
    CHECK(way != "check" || number < 0) << "order " << number;
    CHECK_EQ(way == "equal" ? number : 0, 0) << "orders";
    LOG_IF(FATAL, way == "fatal") << "corrupted index " << number;

    // Another process's line, as a log viewer would hold it.
    const std::string line = "F20270102 17:55:00.123456 1 db.cc:6] Check failed: old";
    const char *volatile held = line.c_str();
    if (held)
        abort();
}

} // namespace

int main(int, char **argv)
{
    std::thread(fail, argv[1], atoi(argv[2])).join();
}
