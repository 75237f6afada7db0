/* Uses a freed block, with more stack and referenced memory than its store has room for. */
#include <faultline/faultline.h>

#include <stdlib.h>

static char *make_name(void)
{
    return malloc(40);
}

static void drop_name(char *name)
{
    free(name);
}

int main(void)
{
    struct faultline_options options = {
        .size = sizeof options, .flags = FAULTLINE_REFERENCED_MEMORY, .max_bytes = 64 << 10};
    if (faultline_init(&options) != FAULTLINE_OK)
        return 1;
    void *volatile held[200];
    for (size_t i = 0; i < sizeof held / sizeof *held; i++)
        held[i] = malloc(1000);
    char *name = make_name();
    drop_name(name);
    (void)*(volatile char *)name; /* NOLINT(clang-analyzer-unix.Malloc) */
    return held[0] == NULL;
}
