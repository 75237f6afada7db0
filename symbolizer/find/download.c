#include "symbolizer/find/download.h"

#include "base/clock.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The client library brings libcurl and thirty others, so it is loaded only to download. */
#define LOADED(function) ((__typeof__(function) *)dlsym(library(), #function))

struct download_client {
    debuginfod_client *handle;
    char name[256];     /* printable */
    uint64_t next_note; /* when to tell of progress again */
    bool has_noted;
};

static void *library(void)
{
    return dlopen(DEBUGINFOD_SONAME, RTLD_NOW | RTLD_LOCAL);
}

static int note_progress(debuginfod_client *handle, long done, long total)
{
    struct download_client *client = LOADED(debuginfod_get_user_data)(handle);
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    /* Without a URL the library is cleaning its cache, or no server has offered the file yet. */
    if (!client->name[0] || now < client->next_note || !LOADED(debuginfod_get_url)(handle))
        return 0;
    bool is_terminal = isatty(STDERR_FILENO);
    fprintf(stderr, "%sDownloading symbols for %s", is_terminal ? "\r\033[K" : "", client->name);
    if (total > 0)
        fprintf(stderr, ": %ld of %ld KiB", done / 1024, total / 1024);
    fputs(is_terminal ? "" : "\n", stderr);
    client->next_note = now + (is_terminal ? 100 * MILLISECOND : 5 * SECOND);
    client->has_noted = true;
    return 0;
}

static struct download_client *begin_client(bool explain)
{
    const char *urls = secure_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!urls || urls[strspn(urls, " \t\r\n")] == '\0')
        return NULL;
    if (!library()) {
        if (explain)
            fprintf(stderr, "Cannot use DEBUGINFOD_URLS: %s\n", dlerror());
        return NULL;
    }
    struct download_client *client = calloc(1, sizeof *client);
    if (!client || !(client->handle = LOADED(debuginfod_begin)())) {
        if (explain) /* elfutils can be built with a dummy client, which always fails here. */
            fputs("Cannot use DEBUGINFOD_URLS: libdebuginfod does not start, and may have been "
                  "built without downloads\n",
                  stderr);
        free(client);
        return NULL;
    }
    LOADED(debuginfod_set_user_data)(client->handle, client);
    LOADED(debuginfod_set_progressfn)(client->handle, note_progress);
    return client;
}

/* Returns 0 or an errno value. */
static int fetch(struct download_client *client, enum download_kind kind, const struct build_id *id,
                 char path[PATH_MAX])
{
    __auto_type find = kind == DOWNLOAD_BINARY ? LOADED(debuginfod_find_executable)
                                               : LOADED(debuginfod_find_debuginfo);
    char *cached = NULL;
    client->next_note = 0;
    client->has_noted = false;
    int fd = find(client->handle, (const unsigned char *)id->hex, 0, &cached);
    if (client->has_noted && isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    if (fd < 0)
        return -fd;
    close(fd);
    bool fits = text_print(path, PATH_MAX, "%s", cached);
    free(cached);
    return fits ? 0 : ENAMETOOLONG;
}

bool download_file(struct downloader *downloader, enum download_kind kind,
                   const struct build_id *id, const char *name, char path[PATH_MAX])
{
    if (!downloader->client && !downloader->has_given_up)
        downloader->client = begin_client(name != NULL);
    downloader->has_given_up |= !downloader->client;
    if (downloader->has_given_up)
        return false;

    struct text printable = TEXT_IN(downloader->client->name);
    text_append_printable(&printable, name ? name : "", name ? strlen(name) : 0);
    int failure = fetch(downloader->client, kind, id, path);
    /* A server that is down would otherwise cost its time-out for every module. */
    downloader->has_given_up = failure != 0 && failure != ENOENT && failure != EFBIG;
    if (downloader->has_given_up && name)
        fprintf(stderr, "Cannot download symbols from DEBUGINFOD_URLS: %s\n", strerror(failure));
    return failure == 0;
}

void download_end(struct downloader *downloader)
{
    if (downloader->client)
        LOADED(debuginfod_end)(downloader->client->handle);
    free(downloader->client);
    *downloader = (struct downloader){0};
}
