/* The public call: options in, a session set up and run. */
#include <faultline/upload.h>

#include "uploader/queue/queue.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT_SECONDS = 30, LONGEST_TIMEOUT_SECONDS = 24 * 60 * 60 };

static void default_to(const char **option, const char *variable)
{
    if (!*option)
        *option = secure_getenv(variable);
    if (*option && !**option)
        *option = NULL;
}

static bool read_options(struct session *session, const struct faultline_upload_options *given,
                         struct faultline_error *error)
{
    struct faultline_upload_options *options = &session->options;
    if (given && given->size < sizeof given->size)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "the options' size is not set");
    if (given)
        memcpy(options, given, MIN(given->size, sizeof *options));
    default_to(&options->url, "FAULTLINE_URL");
    default_to(&options->protocol, "FAULTLINE_PROTOCOL");
    default_to(&options->key, "FAULTLINE_UPLOAD_KEY");
    default_to(&options->ca_file, "FAULTLINE_CA_FILE");
    default_to(&options->ca_file, "SSL_CERT_FILE");
    options->timeout_seconds = options->timeout_seconds == 0
                                   ? DEFAULT_TIMEOUT_SECONDS
                                   : MIN(options->timeout_seconds, LONGEST_TIMEOUT_SECONDS);
    if (!options->directory)
        return store_default_root(session->root, error);
    return text_print(session->root, sizeof session->root, "%s", options->directory) ||
           error_set(error, FAULTLINE_ERROR_ARGUMENT, "the store's path is too long");
}

static bool forward_progress(void *context, uint64_t sent, uint64_t total)
{
    struct session *session = context;
    const struct faultline_upload_options *options = &session->options;
    session->progress.bytes_sent = sent;
    session->progress.byte_count = total;
    return !options->on_progress || options->on_progress(&session->progress, options->context) == 0;
}

static bool run(struct session *session, struct faultline_error *error)
{
    const struct faultline_upload_options *options = &session->options;
    if (server_init(&session->server, options->url, options->key, error))
        session->protocol = protocol_select(&session->server, options->protocol, error);
    session->http = (struct http){
        .server = &session->server,
        .protocol = session->protocol,
        .options = {options->ca_file, options->timeout_seconds, forward_progress, session},
    };
    bool delivered = session->protocol && queue_run(session, error);
    http_release(&session->http);
    server_release(&session->server);
    return delivered;
}

/* With libcurl's signal handling off, a server that hangs up must not end the caller's process. */
static bool run_without_sigpipe(struct session *session, struct faultline_error *error)
{
    sigset_t sigpipe, before;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
    bool delivered = run(session, error);
    if (!sigismember(&before, SIGPIPE))
        sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return delivered;
}

enum faultline_status faultline_upload(const struct faultline_upload_options *options,
                                       struct faultline_error *error)
{
    struct session session = {0};
    struct faultline_error outcome = {FAULTLINE_OK};
    if (read_options(&session, options, &outcome) && run_without_sigpipe(&session, &outcome))
        outcome = (struct faultline_error){FAULTLINE_OK};
    if (error)
        *error = outcome;
    return outcome.status;
}
