#include "analysis/frames.h"

#include "base/macros.h"
#include "base/printable.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

const char *frame_label(struct arena *arena, const struct analysis_frame *frame)
{
    if (frame->function)
        return frame->function;
    if (frame->module)
        return printable_format(arena, "%s+0x%" PRIx64, text_base_name(frame->module->path),
                                frame->machine->pc - frame->module->range.start);
    return frame->is_jit ? "<jit code>" : printable_format(arena, "0x%" PRIx64, frame->machine->pc);
}

const char *frame_short_label(struct arena *arena, const struct analysis_frame *frame)
{
    return frame->short_name ? frame->short_name : frame_label(arena, frame);
}

bool frames_have_same_name(const struct analysis_frame *a, const struct analysis_frame *b)
{
    return a->short_name && b->short_name ? strcmp(a->short_name, b->short_name) == 0
                                          : a->short_name == b->short_name;
}

size_t frames_find_function(const struct analysis_frame *frames, size_t count,
                            const struct analysis_frame *function)
{
    size_t i = 0;
    while (i < count && !frames_have_same_name(&frames[i], function))
        i++;
    return i;
}

const char *frames_find_machinery(const struct analysis_thread *thread, const char *part)
{
    for (size_t i = 0; i < thread->frame_count && thread->frames[i].is_machinery; i++) {
        if (thread->frames[i].function && strstr(thread->frames[i].function, part))
            return thread->frames[i].function;
    }
    return NULL;
}

size_t frames_find_machine_frame(const struct analysis_thread *thread, uint32_t machine_index)
{
    size_t i = 0;
    for (uint32_t count = 0; i < thread->frame_count; i++) {
        if (!thread->frames[i].inlined && count++ == machine_index)
            break;
    }
    return i;
}

size_t frames_find_gap(const struct analysis_thread *thread)
{
    const struct stack *stack = &thread->thread->stack;
    if (stack->omitted == 0 || stack->omitted_at == 0 || stack->omitted_at >= stack->count)
        return thread->frame_count;
    return MIN(frames_find_machine_frame(thread, stack->omitted_at - 1) + 1, thread->frame_count);
}

const char *frame_normal_path(const struct analysis_frame *frame, char normal[PATH_MAX])
{
    const char *path = frame->file;
    struct text text = text_begin(normal, PATH_MAX);
    size_t fixed = 0; /* the root, and the ".." parts that nothing before them undoes */
    for (const char *part = path, *end; *part; part = end) {
        end = part + strcspn(part, "/");
        end += *end == '/';
        bool is_parent = strncmp(part, "../", 3) == 0;
        if (is_parent && text.length > fixed) {
            do
                text.length--;
            while (text.length > fixed && normal[text.length - 1] != '/');
        } else if (strncmp(part, "./", 2) != 0 && (*part != '/' || part == path)) {
            text_append(&text, part, (size_t)(end - part));
            fixed = is_parent || *part == '/' ? text.length : fixed;
        }
    }
    normal[text.length] = '\0';
    return text.truncated ? path : normal;
}
