#include "cli/symbolize/pasted.h"

#include <ctype.h>
#include <strings.h>

static bool take(struct span *text, const char *word)
{
    size_t length = strlen(word);
    if (span_length(*text) < length || strncasecmp(text->start, word, length) != 0)
        return false;
    text->start += length;
    return true;
}

static bool take_one_of(struct span *text, const char *characters)
{
    bool found = text->start < text->end && *text->start && strchr(characters, *text->start);
    text->start += found;
    return found;
}

/* Web pages add no-break spaces, and editors a byte order mark. */
static bool take_space(struct span *text)
{
    const char *start = text->start;
    while (take_one_of(text, " \t\r\f\v") || take(text, "\xc2\xa0") || take(text, "\xef\xbb\xbf"))
        continue;
    return text->start > start;
}

static bool take_hex(struct span *text, uint64_t *number)
{
    return text_parse_number(&text->start, text->end, 16, number);
}

static struct span trim_end(struct span text)
{
    while (text.end > text.start && (text.end[-1] == ' ' || text.end[-1] == '\t'))
        text.end--;
    return text;
}

/* Moves past "#3 0x55d0c0de1234", wherever in the line it is. */
static bool take_frame_head(struct span *text, uint64_t *pc)
{
    uint64_t number;
    for (const char *mark; (mark = memchr(text->start, '#', span_length(*text)));) {
        text->start = mark + 1;
        if (text_parse_number(&text->start, text->end, 10, &number) && take_space(text) &&
            take(text, "0x") && take_hex(text, pc))
            return true;
    }
    return false;
}

static bool take_build_id(struct span *text, struct pasted_frame *frame)
{
    struct span rest = *text;
    if (!take_space(&rest) || !take(&rest, "(build id "))
        return false;
    size_t size = 0;
    for (uint64_t byte; !take(&rest, ")"); rest.start += 2) {
        struct span pair = {rest.start, rest.start + MIN(2, span_length(rest))};
        if (size == BUILD_ID_LIMIT || !take_hex(&pair, &byte) || pair.start != rest.start + 2)
            return false;
        frame->build_id[size++] = (uint8_t)byte;
    }
    frame->build_id_size = size;
    *text = rest;
    return true;
}

/* A path can hold "+0x" too. The offset is the one before the build id, or else the first. */
static bool read_location(struct span text, struct pasted_frame *frame)
{
    const char *start = text.start;
    for (const char *plus; (plus = memchr(text.start, '+', span_length(text)));) {
        uint64_t offset;
        text.start = plus + 1;
        if (plus == start || !take(&text, "0x") || !take_hex(&text, &offset))
            continue;
        bool has_id = take_build_id(&text, frame);
        struct span after = text;
        if (has_id || (!frame->path.start && (text.start == text.end || take_space(&after)))) {
            frame->path = (struct span){start, plus};
            frame->location = (struct span){start, text.start};
            frame->offset = offset;
        }
        if (has_id)
            break;
    }
    return frame->path.start != NULL;
}

bool pasted_read_frame(struct span line, struct pasted_frame *frame)
{
    struct span text = trim_end(line);
    uint64_t pc;
    if (!take_frame_head(&text, &pc))
        return false;
    *frame = (struct pasted_frame){.head = {line.start, text.start}};
    if (!take_space(&text) || !read_location(text, frame))
        return false;
    text.start = frame->location.end;
    const char *bracket = memrchr(text.start, '[', span_length(text));
    frame->trust = (struct span){bracket && text.end[-1] == ']' ? bracket : text.end, text.end};
    struct span trust = frame->trust;
    frame->is_exact = take(&trust, "[context]") || take(&trust, "[interrupted]");
    return true;
}

static bool take_separator(struct span *text)
{
    return take_one_of(text, ",;:[]<>()\"'`") || take_space(text);
}

static bool take_separators(struct span *text)
{
    const char *start = text->start;
    while (take_separator(text))
        continue;
    return text->start > start;
}

/* Up to a separator or an offset. A name can have pluses of its own, as libstdc++.so has. */
static struct span take_name(struct span *text)
{
    const char *start = text->start;
    for (struct span rest = *text; rest.start < rest.end; text->start = ++rest.start)
        if (!isalnum((unsigned char)*rest.start) && (take_separator(&rest) || take(&rest, "+0x")))
            break;
    return (struct span){start, text->start};
}

static bool take_relative(struct span *text, struct pasted_address *address)
{
    struct span rest = *text;
    *address = (struct pasted_address){.is_relative = true};
    address->module = address->symbol = take_name(&rest);
    if (take(&rest, "("))
        address->symbol = take_name(&rest);
    if (!take(&rest, "+0x") || !take_hex(&rest, &address->number))
        return false;
    /* backtrace_symbols() goes on to give the same address again, as it was at run time. */
    struct span repeat = rest;
    uint64_t ignored;
    bool repeats = take(&repeat, ")") && (take(&repeat, "[0x") || take(&repeat, " [0x")) &&
                   take_hex(&repeat, &ignored);
    *text = repeats ? repeat : rest;
    return true;
}

static bool take_absolute(struct span *text, struct pasted_address *address)
{
    *address = (struct pasted_address){0};
    take(text, "0x");
    return take_hex(text, &address->number);
}

static bool take_if_whole(struct span *text, struct pasted_address *address,
                          bool (*take_form)(struct span *, struct pasted_address *))
{
    struct span rest = *text;
    if (!take_form(&rest, address) || (rest.start < rest.end && !take_separators(&rest)))
        return false;
    *text = rest;
    return true;
}

bool pasted_next_address(struct span *list, struct pasted_address *address)
{
    take_separators(list);
    return take_if_whole(list, address, take_relative) ||
           take_if_whole(list, address, take_absolute);
}

bool pasted_is_address_list(struct span line)
{
    struct pasted_address address;
    while (pasted_next_address(&line, &address))
        continue;
    return line.start == line.end;
}

/* A word such as "(/bin/app+0x1234)", or the words "app + 0x1234". */
static bool take_module_offset(struct span *text, struct pasted_address *address)
{
    take(text, "(");
    *address = (struct pasted_address){.is_relative = true};
    address->module = address->symbol = take_name(text);
    return span_length(address->module) > 0 && (take(text, "+0x") || take(text, " + 0x")) &&
           take_hex(text, &address->number) &&
           (text->start == text->end || take(text, ")") || take_space(text));
}

/* A numbered frame that names its module and the offset in it. Its pc, if it has one, was that of
 * a run in which the module may have been anywhere. */
static bool find_module_offset(struct span line, struct pasted_address *address)
{
    uint64_t number;
    struct span text = line;
    if (!take_frame_head(&text, &number)) {
        take_space(&line);
        take(&line, "#");
        if (!text_parse_number(&line.start, line.end, 10, &number) || !take_space(&line))
            return false;
        text = line;
    }
    while (text.start < text.end) {
        struct span word = text;
        if (take_module_offset(&word, address))
            return true;
        while (text.start < text.end && !take_space(&text))
            text.start++;
    }
    return false;
}

bool pasted_find_address(struct span line, struct pasted_address *address)
{
    if (find_module_offset(line, address))
        return true;
    *address = (struct pasted_address){0};
    struct span text = line;
    if (take_frame_head(&text, &address->number))
        return true;
    take_separators(&line);
    text = line;
    return take(&text, "0x") && take_if_whole(&line, address, take_absolute);
}
