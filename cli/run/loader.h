/* Whether a program can take a library that is preloaded for this system's own programs. */
#ifndef FAULTLINE_CLI_RUN_LOADER_H
#define FAULTLINE_CLI_RUN_LOADER_H

enum loader_kind {
    LOADER_USUAL,   /* or not known: the file may be a script, or missing */
    LOADER_NONE,    /* it is fully static */
    LOADER_FOREIGN, /* it is for another C library or word size */
};

/* `program` is looked up as a shell would. */
enum loader_kind loader_of(const char *program);

#endif
