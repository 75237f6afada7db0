// Ends through Abseil's own checks, or aborts after a raw log line that is not fatal.
#include <absl/base/internal/raw_logging.h>
#include <absl/status/statusor.h>

#include <cstdlib>
#include <cstring>

int main(int argc, char **argv)
{
    ABSL_RAW_LOG(ERROR, "not fatal");
    ABSL_RAW_CHECK(argc != 2 || strcmp(argv[1], "check") != 0, "wrong way");
    if (argc == 2 && strcmp(argv[1], "status") == 0)
        return *absl::StatusOr<int>(absl::NotFoundError("no such order"));
    abort();
}
