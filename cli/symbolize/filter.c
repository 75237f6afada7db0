#include "cli/symbolize/filter.h"

#include "cli/symbolize/filter_print.h"
#include "symbolizer/address_sort.h"
#include "symbolizer/contents.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define BATCH_SIZE MIB
enum { FLOWING_SIZE = 4096, FLOWING_WAIT_MS = 5 };

enum item_kind { ITEM_TEXT, ITEM_ADDRESS, ITEM_FRAME };

struct item {
    enum item_kind kind;
    struct span line;              /* with its ending */
    struct symbols_module *module; /* NULL if there is nothing to look up */
    struct symbols_query query;
};

struct batch {
    struct filter *filter;
    struct arena arena;
    struct item *items;
    size_t count;
};

static bool add_item(struct batch *batch, struct item item)
{
    struct item *added = ARENA_APPEND(&batch->arena, batch->items, batch->count);
    if (added)
        *added = item;
    return added != NULL;
}

static const char *terminate(char buffer[PATH_MAX], struct span text)
{
    text_print(buffer, PATH_MAX, "%.*s", (int)MIN(span_length(text), PATH_MAX), text.start);
    return buffer;
}

/* "app", "app.debug" and "app.stripped" are one module, as are "libc.so" and "libc.so.6". */
static bool names_chosen_module(const struct filter *filter, const char *path)
{
    const char *name = text_base_name(path), *chosen = text_base_name(filter->chosen_path);
    size_t stem = strcspn(name, ".");
    return path[0] == '\0' || (stem == strcspn(chosen, ".") && strncmp(name, chosen, stem) == 0);
}

static bool find_offset(const struct filter *filter, const struct pasted_address *address,
                        uint64_t *offset)
{
    char name[PATH_MAX];
    *offset = address->number;
    if (!address->is_relative) {
        *offset -= symbols_link_base(filter->chosen);
        return true;
    }
    bool is_lone_name = address->module.start == address->symbol.start;
    bool is_chosen = names_chosen_module(filter, terminate(name, address->module));
    if (is_chosen && (is_lone_name || span_length(address->symbol) == 0))
        return true;
    struct symbols_function function;
    if ((!is_chosen && !is_lone_name) ||
        !symbols_find_function_named(filter->chosen, terminate(name, address->symbol), &function))
        return false;
    *offset += function.offsets.start;
    return true;
}

static bool add_address(struct batch *batch, const struct pasted_address *address)
{
    struct item item = {ITEM_ADDRESS};
    if (find_offset(batch->filter, address, &item.query.offset))
        item.module = batch->filter->chosen;
    return add_item(batch, item);
}

static bool add_frame(struct batch *batch, struct span line, const struct pasted_frame *frame)
{
    char path[PATH_MAX];
    struct item item = {ITEM_FRAME, line, .query.offset = frame->offset - !frame->is_exact};
    item.module = symbols_module(batch->filter->symbols, terminate(path, frame->path),
                                 frame->build_id, frame->build_id_size);
    batch->filter->saw_trace = true;
    return item.module && add_item(batch, item);
}

static bool add_line(struct batch *batch, struct span line)
{
    struct filter *filter = batch->filter;
    struct span text = span_without_ending(line);
    struct pasted_frame frame;
    struct pasted_address address;
    filter->line_count++;
    if (pasted_read_frame(text, &frame))
        return add_frame(batch, line, &frame);
    bool expects_address = filter->chosen && !filter->saw_trace;
    if (expects_address && pasted_is_address_list(text)) {
        while (pasted_next_address(&text, &address))
            if (!add_address(batch, &address))
                return false;
        return true;
    }
    if (expects_address && pasted_find_address(text, &address))
        return add_address(batch, &address);
    filter->saw_stray_address |=
        pasted_is_address_list(text) && pasted_find_address(text, &address);
    if (filter->first_unread_line == 0)
        filter->first_unread_line = filter->line_count;
    return add_item(batch, (struct item){ITEM_TEXT, line});
}

struct item_by_module {
    uint64_t module;
    struct item *item;
};

static bool look_up_together(const struct item_by_module *group, size_t count,
                             struct symbols_query *queries)
{
    for (size_t i = 0; i < count; i++)
        queries[i] = group[i].item->query;
    if (!symbols_look_up(group->item->module, queries, count))
        return false;
    for (size_t i = 0; i < count; i++)
        group[i].item->query = queries[i];
    return true;
}

static bool look_up_items(struct batch *batch)
{
    size_t count = batch->count;
    struct item_by_module *sorted = ARENA_ARRAY(&batch->arena, struct item_by_module, count);
    struct symbols_query *queries = ARENA_ARRAY(&batch->arena, struct symbols_query, count);
    if (!sorted || !queries)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct item_by_module){(uintptr_t)batch->items[i].module, &batch->items[i]};
    if (!address_sort(sorted, count, sizeof *sorted))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].module == sorted[first].module)
            end++;
        if (sorted[first].module && !look_up_together(&sorted[first], end - first, queries))
            return false;
    }
    return true;
}

static void print_item(FILE *output, const struct item *item)
{
    if (item->kind == ITEM_ADDRESS)
        filter_print_address(output, &item->query);
    else if (item->kind == ITEM_FRAME && item->query.frame_count > 0)
        filter_print_frame(output, item->line, &item->query);
    else
        fwrite(item->line.start, 1, span_length(item->line), output);
}

bool filter_text(struct filter *filter, struct span lines)
{
    struct batch batch = {filter, {.supplier = &arena_heap}};
    bool done = true;
    for (struct span line = {.end = lines.start}; done && line.end < lines.end;) {
        const char *newline = memchr(line.end, '\n', (size_t)(lines.end - line.end));
        line = (struct span){line.end, newline ? newline + 1 : lines.end};
        done = add_line(&batch, line);
    }
    done = done && look_up_items(&batch);
    for (size_t i = 0; done && i < batch.count; i++)
        print_item(filter->output, &batch.items[i]);
    arena_release(&batch.arena);
    return done;
}

/* Reads until the input ends or pauses. A large read suggests that its writer has more to say. */
static bool read_batch(int fd, char *buffer, size_t *filled, bool *has_ended)
{
    ssize_t got;
    do {
        while ((got = read(fd, buffer + *filled, BATCH_SIZE - *filled)) < 0)
            if (errno != EINTR &&
                (errno != EAGAIN || poll(&(struct pollfd){fd, POLLIN}, 1, -1) < 0))
                return false;
        *filled += (size_t)got;
    } while (got >= FLOWING_SIZE && *filled < BATCH_SIZE &&
             poll(&(struct pollfd){fd, POLLIN}, 1, FLOWING_WAIT_MS) > 0);
    *has_ended = got == 0;
    return true;
}

static bool filter_through(struct filter *filter, int fd, char *buffer,
                           struct faultline_error *error)
{
    size_t filled = 0;
    for (bool has_ended = false; !has_ended;) {
        if (!read_batch(fd, buffer, &filled, &has_ended))
            return error_from_errno(error, "cannot read the input");
        const char *newline = has_ended ? NULL : memrchr(buffer, '\n', filled);
        size_t whole = has_ended || filled == BATCH_SIZE ? filled : 0;
        size_t taken = newline ? (size_t)(newline + 1 - buffer) : whole;
        if (!filter_text(filter, (struct span){buffer, buffer + taken}))
            return error_out_of_memory(error);
        if (fflush(filter->output) != 0)
            return error_from_errno(error, "cannot write the output");
        memmove(buffer, buffer + taken, filled -= taken);
    }
    return true;
}

bool filter_descriptor(struct filter *filter, int fd, struct faultline_error *error)
{
    char *buffer = malloc(BATCH_SIZE);
    bool done = buffer ? filter_through(filter, fd, buffer, error) : error_out_of_memory(error);
    free(buffer);
    return done;
}
