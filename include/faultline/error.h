/* How every Faultline call says what went wrong. */
#ifndef FAULTLINE_ERROR_H
#define FAULTLINE_ERROR_H

#define FAULTLINE_API __attribute__((visibility("default")))

enum faultline_status {
    FAULTLINE_OK = 0,
    FAULTLINE_ERROR_ARGUMENT,  /* the caller's mistake */
    FAULTLINE_ERROR_NOT_FOUND, /* no such report or file */
    FAULTLINE_ERROR_FORMAT,    /* a foreign, cut-off or damaged file */
    FAULTLINE_ERROR_LIMIT,     /* past a documented limit */
    FAULTLINE_ERROR_MEMORY,    /* out of memory */
    FAULTLINE_ERROR_SYSTEM,    /* the operating system refused */
    FAULTLINE_ERROR_DELIVERY   /* a server was not reached, or did not accept a report */
};

struct faultline_error {
    enum faultline_status status;
    char message[512]; /* one line of printable UTF-8 that names the cause */
};

#endif
