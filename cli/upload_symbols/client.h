/* Requests to a collector's /api/symbols/, over one connection. */
#ifndef FAULTLINE_CLI_UPLOAD_SYMBOLS_CLIENT_H
#define FAULTLINE_CLI_UPLOAD_SYMBOLS_CLIENT_H

#include "cli/upload_symbols/debug_files.h"

#include <curl/curl.h>

/* Set the first four, and zero the rest. */
struct symbol_client {
    const char *url, *key;
    const char *ca_file; /* may be NULL */
    void (*on_progress)(uint64_t sent, uint64_t size);

    CURL *curl;
    CURLU *base;
    char *base_path;
};

/* Close it even after a failure. A bad URL or key is FAULTLINE_ERROR_ARGUMENT. */
bool symbol_client_open(struct symbol_client *client, struct faultline_error *error);
void symbol_client_close(struct symbol_client *client);

enum symbol_outcome {
    SYMBOLS_SENT,
    SYMBOLS_PRESENT, /* the collector has all that the file holds */
    SYMBOLS_REFUSED, /* because of this file */
    SYMBOLS_FAILED,  /* as any other file would */
};

/* With `replace`, it sends the file even if the collector has one. */
enum symbol_outcome symbol_client_send(struct symbol_client *client, const struct debug_file *file,
                                       bool replace, struct faultline_error *error);

#endif
