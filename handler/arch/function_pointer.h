#ifndef FAULTLINE_HANDLER_ARCH_FUNCTION_POINTER_H
#define FAULTLINE_HANDLER_ARCH_FUNCTION_POINTER_H

#include <stdint.h>

/* The address of a function's code, from a pointer to it or the address of its symbol. In PowerPC's
 * ELFv1 those lead to a descriptor, and on ARM their lowest bit marks Thumb code. */
static inline uintptr_t function_pointer_code(uintptr_t function)
{
#if defined(_CALL_ELF) && _CALL_ELF == 1
    return *(const uintptr_t *)function;
#elif defined(__arm__)
    return function & ~(uintptr_t)1;
#else
    return function;
#endif
}

#endif
