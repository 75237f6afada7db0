/* Stands in for libFuzzer: runs a target once on each file that is named. */
#include "base/file.h"
#include "tests/fuzz/fuzz.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void replay(const char *path)
{
    struct faultline_error error;
    struct file_view file;
    if (!file_map(path, &file, &error))
        errx(EXIT_FAILURE, "%s", error.message);
    fprintf(stderr, "%s\n", path);

    /* A sanitizer sees a read past the end of this block, but not of a mapping. */
    uint8_t *copy = malloc(file.size);
    if (!copy)
        err(EXIT_FAILURE, "%s", path);
    if (file.size > 0)
        memcpy(copy, file.bytes, file.size);
    LLVMFuzzerTestOneInput(copy, file.size);
    free(copy);
    file_unmap(&file);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        replay(argv[i]);
    return EXIT_SUCCESS;
}
