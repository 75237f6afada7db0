#ifndef FAULTLINE_BASE_MACROS_H
#define FAULTLINE_BASE_MACROS_H

#include <sys/param.h> /* MIN and MAX */

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* `alignment` is a power of two. */
#define ALIGN_DOWN(value, alignment) ((value) & ~((__typeof__(value))(alignment)-1))
#define ALIGN_UP(value, alignment) ALIGN_DOWN((value) + (alignment)-1, alignment)

#endif
