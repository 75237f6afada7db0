#include "handler/message/glib.h"

#include "base/macros.h"
#include "base/text.h"
#include "base/utf8.h"
#include "handler/capture/elf_symbols.h"

#include <string.h>

/* GLib is at most this deep: below it lie only abort() and raise(). */
enum { SEARCHED_FRAMES = 10 };

/* Returns SEARCHED_FRAMES if the function is not on the stack. */
static size_t find_frame(const struct message_search *search, const struct elf_symbols *glib,
                         const char *name)
{
    const struct stack *stack = &search->thread->stack;
    struct range function = elf_symbols_find(glib, name);
    for (size_t i = 0; i < MIN(stack->count, SEARCHED_FRAMES); i++) {
        if (range_contains(function, frame_lookup_address(&stack->frames[i])))
            return i;
    }
    return SEARCHED_FRAMES;
}

/* Looks for a GLogField, which is a key, a value and a length that is -1 for a string. */
static bool take_message_field(struct message_search *search, size_t first_frame)
{
    for (size_t i = first_frame; i < SEARCHED_FRAMES; i++) {
        struct range frame = message_search_frame(search, i);
        for (uintptr_t slot = (uintptr_t)frame.start; slot < frame.end; slot += sizeof slot) {
            if (message_search_word(search, slot + 2 * sizeof slot) == UINTPTR_MAX &&
                message_search_copy(search, message_search_word(search, slot)) &&
                strcmp(search->text, "MESSAGE") == 0)
                return message_search_copy(search, message_search_word(search, slot + sizeof slot));
        }
    }
    return false;
}

/* A constant without a space is taken for the log domain. */
static bool may_be_message(struct message_search *search, uintptr_t address)
{
    if (!message_search_copy(search, address))
        return false;
    size_t length = strlen(search->text);
    for (size_t at = 0, size; at + 4 < MESSAGE_SIZE && at < length; at += size) {
        uint32_t code = utf8_decode(search->text + at, length - at, &size);
        if (code == UTF8_INVALID || (code < ' ' && code != '\n' && code != '\t'))
            return false;
    }
    const struct report_mapping *mapping = report_find_mapping(search->report, address);
    return mapping && !range_contains(mapping->range, search->thread->stack.frames[0].sp) &&
           (!report_find_module(search->report, address) || strchr(search->text, ' '));
}

/* Leaves UINTPTR_MAX in *found once there have been two different candidates. */
static void consider(struct message_search *search, uintptr_t address, uintptr_t *found)
{
    if (address != *found && may_be_message(search, address))
        *found = *found ? UINTPTR_MAX : address;
}

/* After an application's own log handler, the message is just a local variable of g_logv(). It is
 * in a register or on the stack, so if those point to only one text, that is it. */
static bool take_only_text(struct message_search *search, size_t logv_frame)
{
    enum { X86_64_SAVED_SIZE = 56 }; /* the return address and the caller's registers */
    const struct registers *registers = &search->thread->registers;
    uintptr_t found = 0;
    for (unsigned i = 0; i < REGISTER_LIMIT; i++) {
        if (registers_has(registers, i))
            consider(search, (uintptr_t)registers->value[i], &found);
    }
    for (size_t i = 0; i <= logv_frame; i++) {
        struct range frame = message_search_frame(search, i);
        if (i == logv_frame && frame.end == 0)
            return false;
        if (i == logv_frame && search->report->cpu->elf_machine == EM_X86_64)
            frame.end -= X86_64_SAVED_SIZE;
        for (uintptr_t slot = (uintptr_t)frame.start; slot < frame.end; slot += sizeof slot)
            consider(search, message_search_word(search, slot), &found);
    }
    return message_search_copy(search, found);
}

static bool search_library(struct message_search *search, const struct elf_symbols *glib)
{
    uintptr_t assertion =
        message_search_word(search, elf_symbols_find_object(glib, "__glib_assert_msg"));
    if (message_search_copy(search, assertion))
        return true;
    size_t structured = MIN(find_frame(search, glib, "g_log_structured_array"),
                            find_frame(search, glib, "g_log_default_handler"));
    size_t logv = find_frame(search, glib, "g_logv");
    if (structured < logv)
        return take_message_field(search, structured);
    return logv < SEARCHED_FRAMES && take_only_text(search, logv);
}

bool glib_find_message(struct message_search *search)
{
    const struct stack *stack = &search->thread->stack;
    for (size_t i = 0; i < MIN(stack->count, SEARCHED_FRAMES); i++) {
        const struct report_module *module =
            report_find_module(search->report, stack->frames[i].pc);
        if (!module || strncmp(text_base_name(module->path), "libglib-2", 9) != 0)
            continue;
        struct elf_symbols glib;
        elf_symbols_open(&glib, search->probe, module);
        bool found = search_library(search, &glib);
        elf_symbols_close(&glib);
        return found;
    }
    return false;
}
