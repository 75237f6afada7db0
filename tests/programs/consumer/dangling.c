/* Reads a block after it has freed it. The heap guard lets it go on. */
#include <faultline/faultline.h>

#include <stdlib.h>

static char *volatile block;
static volatile int drops;

__attribute__((noinline)) static void drop(void)
{
    free(block);
    drops++;
}

int main(void)
{
    if (faultline_init(NULL) != FAULTLINE_OK || faultline_last_run_crashed())
        return 2;
    block = calloc(1, 8);
    drop();
    return *block;
}
