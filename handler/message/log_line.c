/* Neither library exports its message, and both are often linked statically and stripped. But each
 * aborts while its frames still hold the line or lead to it, and the line identifies itself:
 *
 *   F20270102 17:55:00.123456  4711 db.cc:6] Check failed: size > 0
 *
 * F is the fatal severity, and 4711 must be the crashed thread. */
#include "handler/message/log_line.h"

#include "base/text.h"

#include <pthread.h>
#include <string.h>

enum {
    SEARCHED_FRAMES = 24,
    GLOG_TEXT_OFFSET = sizeof(int), /* in LogMessageData, after the saved errno */
    ABSEIL_ENTRY_WORDS = 16,        /* LogMessageData starts with a LogEntry, which points to it */
    RAW_BUFFER_SIZE = 3000,         /* of ABSL_RAW_LOG, on the stack */
    RAW_FRAME_LIMIT = RAW_BUFFER_SIZE + 512,
};

static bool skip_number(const char **at, char separator)
{
    size_t digits = strspn(*at, "0123456789");
    bool matches = digits > 0 && (*at)[digits] == separator;
    *at += matches ? digits + 1 : 0;
    return matches;
}

static bool take_fatal_line(struct message_search *search, uintptr_t address)
{
    if (message_search_byte(search, address) != 'F' || !message_search_copy(search, address))
        return false;
    const char *at = search->text + 1;
    for (const char *separator = " ::. "; *separator; separator++) {
        if (!skip_number(&at, *separator))
            return false;
    }
    at += strspn(at, " ");
    uint64_t id; /* glog 0.7 prints the pthread_t */
    return text_parse_number(&at, at + strlen(at), 10, &id) && *at == ' ' &&
           (id == search->thread->tid || id == (uintptr_t)pthread_self()) &&
           message_search_copy(search, address + (size_t)(at + 1 - search->text));
}

static bool is_data(const struct message_search *search, uintptr_t address)
{
    const struct report_mapping *mapping = report_find_mapping(search->report, address);
    return mapping && (mapping->permissions & MAPPING_WRITE);
}

static bool follow_pointer(struct message_search *search, uintptr_t pointer)
{
    if (!is_data(search, pointer))
        return false;
    if (take_fatal_line(search, pointer) || take_fatal_line(search, pointer + GLOG_TEXT_OFFSET))
        return true;
    for (size_t i = 0; i < ABSEIL_ENTRY_WORDS; i++) {
        uintptr_t member = message_search_word(search, pointer + i * sizeof pointer);
        if (is_data(search, member) && take_fatal_line(search, member))
            return true;
    }
    return false;
}

/* "[db.cc : 6] RAW: Check size > 0 failed: why" shows no severity. So it counts only in a frame
 * that has the size of the logger's, which would have returned if the line were not fatal. */
static bool take_raw_line(struct message_search *search, uintptr_t address, struct range frame)
{
    return range_size(frame) <= RAW_FRAME_LIMIT && address + RAW_BUFFER_SIZE <= frame.end &&
           message_search_byte(search, address) == '[' && message_search_copy(search, address) &&
           strstr(search->text, "] RAW: ");
}

static bool search_frame(struct message_search *search, struct range frame)
{
    for (uintptr_t slot = (uintptr_t)frame.start; slot < frame.end; slot += sizeof slot) {
        if (take_fatal_line(search, slot) || take_raw_line(search, slot, frame) ||
            follow_pointer(search, message_search_word(search, slot)))
            return true;
    }
    return false;
}

bool log_line_find(struct message_search *search)
{
    for (size_t i = 0; i < SEARCHED_FRAMES; i++) {
        if (search_frame(search, message_search_frame(search, i)))
            return true;
    }
    const struct registers *registers = &search->thread->registers;
    for (unsigned i = 0; i < REGISTER_LIMIT; i++) {
        if (registers_has(registers, i) && follow_pointer(search, (uintptr_t)registers->value[i]))
            return true;
    }
    return false;
}
