/* What every call of the allocator reads lies together, so that it takes little of the caches. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_HOT_H
#define FAULTLINE_ADDONS_HEAP_GUARD_HOT_H

#define HOT_DATA __attribute__((section("faultline_wrapper_data")))

#endif
