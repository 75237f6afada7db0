/* One UTF-8 character at a time. Async-signal-safe, which the C library's converters are not. */
#ifndef FAULTLINE_BASE_UTF8_H
#define FAULTLINE_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

#define UTF8_INVALID UINT32_MAX

/* Decodes the first character of `length` > 0 bytes. An invalid one has a *size of 1. */
uint32_t utf8_decode(const char *bytes, size_t length, size_t *size);

/* Returns the number of bytes written. */
size_t utf8_encode(uint32_t code, char bytes[4]);

/* The character of a UTF-16 surrogate pair, which is over 0xffff, or else `unit`. */
uint32_t utf16_combine(uint32_t unit, uint32_t next);

#endif
