/* libunwind's structures change from one version to the next under the same soname. This finds out
 * how to call the version that was loaded, by having it unwind a frame whose answer is known. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_SELF_TEST_H
#define FAULTLINE_UNWINDER_LIBUNWIND_SELF_TEST_H

#include "unwinder/libunwind/query.h"

enum self_test_result { SELF_TEST_BUSY, SELF_TEST_FAILED, SELF_TEST_PASSED };

/* Sets *layout if it passes. libunwind must be loaded. Async-signal-safe. */
enum self_test_result self_test_run(const struct cpu *cpu, enum table_layout *layout);

#endif
