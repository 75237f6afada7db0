/* faultline serve, as a program of its own. */
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "collector/collector.h"
#include "collector/http/access.h"
#include "collector/update_index.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static struct collector_options options = {
    .address = "127.0.0.1",
    .limits = {.body = 64, /* sizes are in MiB until read_limits() */
               .inflated = 256,
               .disk = 10240,
               .symbol_file = 4096,
               .connections = 128,
               .analysis_seconds = 60,
               .analysis_memory = 2048},
};
static uint64_t port = 8420;
static struct argument_list symbols, hosts;
static const char *token_file, *key_file, *symbol_key_file, *webhook_file;
static bool only_update_index;

static const struct command_option command_options[] = {
    COMMAND_STORE_OPTION,
    {"port", 'p', "N", "the port; 0 picks a free one (default: 8420)", .number = &port},
    {"listen", 0, "ADDRESS", "the IP address, or ADDRESS:PORT (default: 127.0.0.1)",
     .string = &options.address},
    {"host", 0, "NAME", "a further name of this server; may be repeated", .list = &hosts},
    {"symbols", 's', "PATH", "a debug file, or a folder of them; may be repeated",
     .list = &symbols},
    {"debuginfod", 0, NULL, "also ask the servers in $DEBUGINFOD_URLS for symbols",
     .flag = &options.debuginfod},
    {"token-file", 0, "FILE", "the token for reading (default: $FAULTLINE_TOKEN, or the store's)",
     .string = &token_file},
    {"upload-key-file", 0, "FILE", "the key for uploading (default: $FAULTLINE_UPLOAD_KEY)",
     .string = &key_file},
    {"symbol-key-file", 0, "FILE", "the key for upload-symbols (default: $FAULTLINE_SYMBOL_KEY)",
     .string = &symbol_key_file},
    {"webhook-file", 0, "FILE", "a Slack or Mattermost URL (default: $FAULTLINE_WEBHOOK_URL)",
     .string = &webhook_file},
    {"public-url", 0, "URL", "the address of the pages, for the webhook's links",
     .string = &options.public_url},
    {"reindex", 0, NULL, "symbolize and group all reports again", .flag = &options.reindex},
    {"update-index", 0, NULL, "only make the index forget removed reports, and exit",
     .flag = &only_update_index},
    {"max-body", 0, "MIB", "the size of an upload (default: 64)", .number = &options.limits.body},
    {"max-inflated", 0, "MIB", "its size once inflated (default: 256)",
     .number = &options.limits.inflated},
    {"max-disk", 0, "MIB", "the size of all reports (default: 10240)",
     .number = &options.limits.disk},
    {"max-symbol-file", 0, "MIB", "the size of an uploaded debug file (default: 4096)",
     .number = &options.limits.symbol_file},
    {"max-connections", 0, "N", "connections at one time (default: 128)",
     .number = &options.limits.connections},
    {"max-symbolize-time", 0, "SECONDS", "the time to symbolize one report (default: 60)",
     .number = &options.limits.analysis_seconds},
    {"max-symbolize-memory", 0, "MIB", "the memory to do so (default: 2048)",
     .number = &options.limits.analysis_memory},
    {0},
};

/* An IPv6 address has colons of its own, and takes a port only after a bracket. */
static void split_address(void)
{
    static char address[64];
    const char *colon = strrchr(options.address, ':');
    if (!colon || colon == options.address ||
        (colon != strchr(options.address, ':') && colon[-1] != ']'))
        return;
    const char *at = colon + 1, *end = at + strlen(at);
    if (text_parse_number(&at, end, 10, &port) && at == end &&
        text_print(address, sizeof address, "%.*s", (int)(colon - options.address),
                   options.address))
        options.address = address;
}

static int read_limits(void)
{
    enum { LARGEST = 100000000 };
    if (port > UINT16_MAX)
        return command_usage_error("--port must be from 0 to %d", UINT16_MAX);
    options.port = (uint16_t)port;
    for (const struct command_option *option = command_options; option->name; option++) {
        if (!option->number || option->number == &port)
            continue;
        if (*option->number < 1 || *option->number > LARGEST)
            return command_usage_error("--%s must be from 1 to %d", option->name, LARGEST);
        if (strcmp(option->value_name, "MIB") == 0)
            *option->number *= MIB;
    }
    return EXIT_OK;
}

/* Secrets are never arguments, which every user of the machine can see, and they leave the
 * environment, which the symbolizer inherits. */
typedef char secret_buffer[ACCESS_SECRET_LIMIT + 8];
static bool read_secret(const char **secret, secret_buffer buffer, const char *file,
                        const char *variable, struct faultline_error *error)
{
    const char *value = getenv(variable);
    if (file && file_read_start(file, buffer, sizeof(secret_buffer)) < 0)
        return error_from_errno(error, "cannot read %s", file);
    if (!file)
        text_print(buffer, sizeof(secret_buffer), "%s", value ? value : "");
    unsetenv(variable);

    size_t length = strlen(buffer);
    bool is_cut = length == sizeof(secret_buffer) - 1;
    while (length > 0 && isspace((unsigned char)buffer[length - 1]))
        buffer[--length] = '\0';
    const char *start = buffer + strspn(buffer, " \t\r\n");
    *secret = *start ? start : NULL;
    if (is_cut || strlen(start) > ACCESS_SECRET_LIMIT || strpbrk(start, "\r\n") ||
        (file && !*start))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "%s must hold one line of 1 to %d bytes",
                         file ? file : variable, ACCESS_SECRET_LIMIT);
    return true;
}

/* Each upload has a few files open beside its socket. */
static void allow_more_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int serve(void)
{
    struct faultline_error error;
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    allow_more_descriptors();

    struct collector *collector = collector_start(&options, &error);
    if (!collector)
        return command_fail(&error);
    const char *url = collector_url(collector);
    printf("Reports: %s?token=%s\nUploads: %s%s\nStore:   %s\n", url, collector_token(collector),
           url, options.upload_key ? " (with the upload key)" : "", options.root);
    if (fflush(stdout) == 0)
        sigwait(&endings, &(int){0});
    collector_stop(collector);
    return EXIT_OK;
}

static int run(struct argument_list operands)
{
    (void)operands;
    static char root[PATH_MAX], analyzer[PATH_MAX];
    static secret_buffer token, key, symbol_key, webhook;
    struct faultline_error error;
    split_address();
    int status = read_limits();
    if (status != EXIT_OK)
        return status;
    if (!command_store_root(root, &error))
        return command_fail(&error);
    if (only_update_index)
        return update_index(root, &error) ? EXIT_OK : command_fail(&error);
    if (!command_installed_path(analyzer, FAULTLINE_HELPERDIR, "faultline-analyze", &error) ||
        !read_secret(&options.token, token, token_file, "FAULTLINE_TOKEN", &error) ||
        !read_secret(&options.upload_key, key, key_file, "FAULTLINE_UPLOAD_KEY", &error) ||
        !read_secret(&options.symbol_key, symbol_key, symbol_key_file, "FAULTLINE_SYMBOL_KEY",
                     &error) ||
        !read_secret(&options.webhook_url, webhook, webhook_file, "FAULTLINE_WEBHOOK_URL", &error))
        return command_fail(&error);
    options.root = root;
    options.analyzer = analyzer;
    options.hosts = hosts.items;
    options.symbol_paths = symbols.items;
    return serve();
}

static const struct command command_serve = {
    .name = "serve",
    .summary = "Collect reports, and show them in a browser",
    .description = "Takes Breakpad and Crashpad forms, zip bundles and bare minidumps by POST or\n"
                   "PUT on any path, until it is interrupted. Reading needs the token in the URL\n"
                   "that it prints. Serving other machines needs an upload key.\n",
    .examples = "faultline serve --dir ~/crashes --symbols build/\n"
                "faultline serve --listen 10.0.0.5 --upload-key-file /etc/faultline/key\n",
    .options = command_options,
    .run = run,
};

int main(int argc, char **argv)
{
    return command_main(&command_serve, argc, argv);
}
