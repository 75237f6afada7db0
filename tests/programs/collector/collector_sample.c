/* An editor with a few bugs, for the collector's pages. Usage: PROGRAM VERSION BUG */
#include <faultline/faultline.h>

#include <stdlib.h>
#include <string.h>

struct buffer {
    volatile size_t line_count;
};

static __attribute__((noinline)) void append_line(struct buffer *volatile buffer)
{
    buffer->line_count++;
}

static __attribute__((noinline)) int lay_out(volatile int depth)
{
    return depth < 0 ? 0 : lay_out(depth + 1) + depth;
}

static __attribute__((noinline)) struct buffer *open_buffer(void)
{
    struct buffer *volatile buffer = calloc(1, sizeof *buffer);
    return buffer;
}

static __attribute__((noinline)) void close_buffer(struct buffer *volatile buffer)
{
    free(buffer);
    faultline_breadcrumb("file", "closed notes.txt");
}

int main(int argc, char **argv)
{
    struct faultline_options options = faultline_default_options();
    options.version = argc == 3 ? argv[1] : NULL;
    if (!options.version || faultline_init(&options) != FAULTLINE_OK)
        return 1;
    faultline_annotate("theme", "dark");
    faultline_breadcrumb("file", "opened notes.txt");
    if (strcmp(argv[2], "recursion") == 0)
        return lay_out(0) > 0;
    struct buffer *volatile buffer = NULL;
    if (strcmp(argv[2], "freed") == 0) {
        buffer = open_buffer();
        close_buffer(buffer);
    }
    append_line(buffer); /* NOLINT: the bug */
    return 0;
}
