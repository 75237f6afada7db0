/* The handler's own copies of the string functions that depend on glibc's writable data, which a
 * crash may have overwritten: its memcpy() and memset() choose their method by thresholds that they
 * keep there, and its strstr() calls through a table of pointers. These are not exported. */
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
char *strstr(const char *text, const char *part);
#pragma GCC visibility pop

typedef uint64_t __attribute__((may_alias, aligned(1))) word;
typedef uint64_t __attribute__((vector_size(16), may_alias, aligned(1))) block;

/* Keeps the compiler from turning a loop back into a call of the function that it is in. */
#define OPAQUE(value) __asm__("" : "+r"(value))

/* Forwards, so it also serves when `to` overlaps the start of `from`. */
static inline void copy_forwards(char *to, const char *from, size_t size)
{
    size_t at = 0;
    for (; at + sizeof(block) <= size; at += sizeof(block)) {
        *(block *)(to + at) = *(const block *)(from + at);
        OPAQUE(at);
    }
    if (at + sizeof(word) <= size) {
        *(word *)(to + at) = *(const word *)(from + at);
        at += sizeof(word);
    }
    for (; at < size; at++) {
        to[at] = from[at];
        OPAQUE(at);
    }
}

void *memcpy(void *to, const void *from, size_t size)
{
    copy_forwards(to, from, size);
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        copy_forwards(to, from, size);
        return to;
    }
    while (to != from && size-- > 0) {
        ((char *)to)[size] = ((const char *)from)[size];
        OPAQUE(size);
    }
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    uint64_t bytes = UINT64_C(0x0101010101010101) * (uint8_t)byte;
    size_t at = 0;
    for (; at + sizeof(block) <= size; at += sizeof(block)) {
        *(block *)((char *)to + at) = (block){bytes, bytes};
        OPAQUE(at);
    }
    for (; at < size; at++) {
        ((char *)to)[at] = (char)byte;
        OPAQUE(at);
    }
    return to;
}

char *strstr(const char *text, const char *part)
{
    for (;; text++) {
        size_t length = 0;
        while (part[length] && text[length] == part[length])
            length++;
        if (!part[length])
            return (char *)text;
        if (!text[length])
            return NULL;
    }
}
