/* A thread's resolved frames: one for each function, inlined or not. */
#ifndef FAULTLINE_ANALYSIS_FRAMES_H
#define FAULTLINE_ANALYSIS_FRAMES_H

#include "report/report.h"
#include "symbolizer/frame.h"

#include <limits.h>

/* A function on a stack. An inlined one comes before the function that it was inlined into, and
 * shares its `machine` frame. */
struct analysis_frame {
    const struct frame *machine;
    const struct report_module *module; /* may be NULL */
    const char *function, *file;        /* NULL if unknown */
    uint32_t line;                      /* 0 if unknown */
    uint64_t identity;      /* equal for the frames of one function, as far as that is known */
    const char *short_name; /* as symbolizer/names/short_name.h has it; NULL like `function` */
    struct frame_caveats caveats;
    bool inlined;
    bool is_jit;
    bool is_data;      /* a call through a bad pointer led here, to memory that holds no code */
    bool is_machinery; /* runtime code that raises the signal, such as abort() and its callees */
};

struct analysis_thread {
    const struct report_thread *thread;
    struct analysis_frame *frames; /* innermost first */
    size_t frame_count;
};

/* The function, or else module+offset, or else the address. */
const char *frame_label(struct arena *arena, const struct analysis_frame *frame);

/* The same with the function's short name. */
const char *frame_short_label(struct arena *arena, const struct analysis_frame *frame);

/* Compares short names. Frames without one count as equal. */
bool frames_have_same_name(const struct analysis_frame *a, const struct analysis_frame *b);

/* The index of the first of these frames that has the name of `function`; else `count`. */
size_t frames_find_function(const struct analysis_frame *frames, size_t count,
                            const struct analysis_frame *function);

/* The name of the first `is_machinery` frame that has this text in its name, or NULL. */
const char *frames_find_machinery(const struct analysis_thread *thread, const char *part);

/* The index of the function, not inlined, that a machine frame belongs to; else frame_count. */
size_t frames_find_machine_frame(const struct analysis_thread *thread, uint32_t machine_index);

/* The index of the first frame after those omitted from a deep stack; else frame_count. */
size_t frames_find_gap(const struct analysis_thread *thread);

/* The path of a frame that has one, without the detours that compilers make by joining folders, as
 * in "./csu/../sysdeps/start.c". */
const char *frame_normal_path(const struct analysis_frame *frame, char normal[PATH_MAX]);

#endif
