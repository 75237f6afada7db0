/* What each NAME_fuzz.c defines. It returns 0, and aborts when a promise of the product is broken.
 */
#ifndef FAULTLINE_TESTS_FUZZ_FUZZ_H
#define FAULTLINE_TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

#endif
