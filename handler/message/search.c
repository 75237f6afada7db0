#include "handler/message/search.h"

#include "base/macros.h"

#define FRAME_SIZE_LIMIT (4 * KIB)

static bool is_readable(const struct message_search *search, uintptr_t address, size_t size)
{
    const struct report_mapping *mapping = report_find_mapping(search->report, address);
    return address >= MEMORY_PAGE && !(mapping && (mapping->permissions & MAPPING_SHARED)) &&
           memory_readable_size(search->probe, address, size) == size;
}

__attribute__((no_sanitize("address"))) uintptr_t
message_search_word(const struct message_search *search, uintptr_t address)
{
    return address % sizeof address == 0 && is_readable(search, address, sizeof address)
               ? *(const volatile uintptr_t *)address
               : 0;
}

__attribute__((no_sanitize("address"))) char
message_search_byte(const struct message_search *search, uintptr_t address)
{
    if (!is_readable(search, address, 1))
        return '\0';
    return *(const volatile char *)address;
}

bool message_search_copy(struct message_search *search, uintptr_t address)
{
    size_t length = 0;
    while (length < MESSAGE_SIZE - 1 &&
           (search->text[length] = message_search_byte(search, address + length)) != '\0')
        length++;
    search->text[length] = '\0';
    return length > 0;
}

struct range message_search_frame(const struct message_search *search, size_t index)
{
    const struct stack *stack = &search->thread->stack;
    if (index + 1 >= stack->count)
        return (struct range){0};
    uint64_t start = stack->frames[index].sp, end = stack->frames[index + 1].sp;
    return start != 0 && start < end ? (struct range){start, MIN(end, start + FRAME_SIZE_LIMIT)}
                                     : (struct range){0};
}
