#include "handler/api/settings.h"

#include "base/macros.h"
#include "handler/api/appimage.h"
#include "handler/arch/native.h"
#include "handler/capture/own_process.h"
#include "report/destination.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_LIMIT = ENVIRONMENT_NAME_LIMIT };
enum { ALL_FLAGS = 2 * FAULTLINE_REFERENCED_MEMORY - 1 };

static const char *copy(struct arena *arena, const char *string)
{
    return string ? arena_copy(arena, string, strlen(string)) : NULL;
}

#define REFUSE(...) error_set(error, FAULTLINE_ERROR_ARGUMENT, __VA_ARGS__)

/* A caller built against a newer header may pass more, as long as it has set none of it. */
static bool copy_options(struct faultline_options *known, const struct faultline_options *given,
                         struct faultline_error *error)
{
    *known = (struct faultline_options){0};
    if (!given)
        return true;
    if (given->size < offsetof(struct faultline_options, product) || given->size > 4 * KIB)
        return REFUSE("options.size is %zu; start from faultline_default_options()", given->size);
    for (size_t i = sizeof *known; i < given->size; i++)
        if (((const char *)given)[i] != 0)
            return REFUSE("the options set a member that Faultline " FAULTLINE_VERSION " lacks");
    memcpy(known, given, MIN(given->size, sizeof *known));
    return true;
}

static bool is_file_of_type(const char *path, mode_t type)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

static bool check_upload_options(const struct faultline_options *options,
                                 struct faultline_error *error)
{
    const char *url = options->url ? options->url + strspn(options->url, " ") : "";
    if (url[0] && strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0 &&
        strncasecmp(url, "s3://", 5) != 0)
        return REFUSE("options.url must begin with http://, https:// or s3://");
    if (options->upload_wait_ms > ENVIRONMENT_LONGEST_UPLOAD_WAIT_MS)
        return REFUSE("options.upload_wait_ms is over %d", ENVIRONMENT_LONGEST_UPLOAD_WAIT_MS);
    if (options->ca_file && access(options->ca_file, R_OK) != 0)
        return error_from_errno(error, "cannot read options.ca_file %s", options->ca_file);
    return true;
}

static bool check_options(const struct faultline_options *options, struct faultline_error *error)
{
    if (options->flags & ~(unsigned long)ALL_FLAGS)
        return REFUSE("options.flags has unknown bits: 0x%lx", options->flags);
    if (options->product && (!options->product[0] || strlen(options->product) > NAME_LIMIT))
        return REFUSE("options.product must have 1 to %d bytes", NAME_LIMIT);
    if (options->version && strlen(options->version) > NAME_LIMIT)
        return REFUSE("options.version is longer than %d bytes", NAME_LIMIT);
    if (options->directory && !options->directory[0])
        return REFUSE("options.directory is empty");
    if (options->reporter &&
        (!is_file_of_type(options->reporter, S_IFREG) || access(options->reporter, X_OK) != 0))
        return REFUSE("options.reporter %s is not an executable file", options->reporter);
    for (size_t i = 0; options->environment && options->environment[i]; i++) {
        if (i == SETTINGS_LIST_LIMIT)
            return REFUSE("options.environment has more than %d names", SETTINGS_LIST_LIMIT);
        if (!options->environment[i][0] || strchr(options->environment[i], '='))
            return REFUSE("options.environment[%zu] is not a variable's name", i);
    }
    return check_upload_options(options, error);
}

static const char *absolute(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return path && store_absolute_root(resolved, path, NULL) ? copy(arena, resolved) : NULL;
}

/* dladdr() would search all of the library's symbols. */
static int find_library(struct dl_phdr_info *module, size_t size, void *name)
{
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    (void)size;
    *(const char **)name = module->dlpi_name;
    return (uintptr_t)module->dlpi_phdr == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff;
}

static const char *library_path(struct arena *arena)
{
    const char *name = NULL;
    return dl_iterate_phdr(find_library, (void *)&name) && name && name[0] ? absolute(arena, name)
                                                                           : NULL;
}

/* After `ld.so PROGRAM`, the kernel has loaded no interpreter for a program that names one, and
 * /proc/self/exe is the loader. The loader points AT_PHDR and AT_EXECFN at the program. */
static bool was_started_through_loader(void)
{
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    for (size_t i = 0; getauxval(AT_BASE) == 0 && i < getauxval(AT_PHNUM); i++)
        if (segments[i].p_type == PT_INTERP)
            return true;
    return false;
}

static void find_executable(char path[PATH_MAX])
{
    const char *as_started = (const char *)getauxval(AT_EXECFN);
    if (was_started_through_loader() ? !realpath(as_started, path)
                                     : readlink("/proc/self/exe", path, PATH_MAX - 1) <= 0)
        text_print(path, PATH_MAX, "%s", as_started);
}

static void name_program(struct settings *settings, struct arena *arena, const char *product)
{
    char executable[PATH_MAX] = "", program[STORE_PROGRAM_SIZE];
    find_executable(executable);
    const char *name = product ? product : text_base_name(executable);
    char stable[PATH_MAX];
    settings->is_appimage = appimage_stable_path(stable, executable);
    store_program_name(program, name, product ? NULL : settings->is_appimage ? stable : executable);
    settings->executable = copy(arena, executable);
    settings->library = library_path(arena);
    settings->product = copy(arena, name);
    settings->program = copy(arena, program);
}

/* A store that the application names must work. One from the environment is not its mistake, and
 * a crash has stores of last resort. */
static bool choose_store(struct settings *settings, struct arena *arena, const char *directory,
                         struct faultline_error *error)
{
    char path[PATH_MAX];
    if (!directory && !store_default_root(path, NULL))
        store_private_root(path, 0);
    if (directory &&
        (!store_absolute_root(path, directory, error) || !store_create_root(path, error)))
        return false;
    settings->root = copy(arena, path);
    if (!settings->root || !settings->program)
        return error_out_of_memory(error);
    text_print(path, sizeof path, "%s/%s", settings->root, settings->program);
    settings->folder = copy(arena, path);
    return true;
}

static void add_variable(const char **list, struct arena *arena, const char *name,
                         const char *value)
{
    size_t size = value ? strlen(name) + strlen(value) + 2 : 0;
    char *variable = value ? arena_allocate(arena, size, 1) : NULL;
    if (!variable)
        return;
    text_print(variable, size, "%s=%s", name, value);
    while (*list)
        list++;
    *list = variable;
}

static void pass_on(const char **list, struct arena *arena, const char *const *names)
{
    for (; *names; names++)
        add_variable(list, arena, *names, secure_getenv(*names));
}

/* Helpers get these variables alone: above all, no LD_PRELOAD. */
static const char *const common_variables[] = {"HOME",           "PATH",          "TERM",
                                               "NO_COLOR",       "TMPDIR",        "XDG_CACHE_HOME",
                                               "XDG_STATE_HOME", "FAULTLINE_DIR", NULL};
static const char *const network_variables[] = {
    "http_proxy", "https_proxy", "HTTPS_PROXY",   "all_proxy",    "ALL_PROXY",
    "no_proxy",   "NO_PROXY",    "SSL_CERT_FILE", "SSL_CERT_DIR", NULL};
static const char *const s3_variables[] = {
    "AWS_REGION",        "AWS_DEFAULT_REGION",    "AWS_ENDPOINT_URL",  "AWS_ENDPOINT_URL_S3",
    "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", NULL};

static void prepare_upload(struct settings *settings, struct arena *arena,
                           const struct faultline_options *options)
{
    const char *url = environment_text(arena, options->url, "FAULTLINE_URL");
    settings->destination = "";
    if (!url)
        return;
    char bytes[NAME_LIMIT + 1];
    struct text destination = TEXT_IN(bytes);
    report_destination_name(&destination, url);
    settings->destination = copy(arena, bytes);
    settings->destination_hash = report_destination_hash(url);
    settings->upload_wait_ms =
        options->upload_wait_ms ? options->upload_wait_ms : environment_upload_wait(arena);
    settings->is_service = secure_getenv("INVOCATION_ID") != NULL;

    const char **list = settings->uploader_environment;
    pass_on(list, arena, common_variables);
    pass_on(list, arena, network_variables);
    pass_on(list, arena, s3_variables);
    add_variable(list, arena, "FAULTLINE_URL", url);
    add_variable(list, arena, "FAULTLINE_PROTOCOL",
                 environment_text(arena, options->protocol, "FAULTLINE_PROTOCOL"));
    add_variable(list, arena, "FAULTLINE_CA_FILE",
                 absolute(arena, environment_text(arena, options->ca_file, "FAULTLINE_CA_FILE")));
    add_variable(list, arena, "FAULTLINE_UPLOAD_KEY",
                 environment_text(arena, options->upload_key, "FAULTLINE_UPLOAD_KEY"));
    if (settings->flags & FAULTLINE_SEND_NO_SHUTDOWN)
        add_variable(list, arena, "FAULTLINE_UPLOAD_NO_SHUTDOWN", "1");
}

bool settings_read(struct settings *settings, struct arena *arena,
                   const struct faultline_options *given, struct faultline_error *error)
{
    struct faultline_options options;
    if (!copy_options(&options, given, error) || !check_options(&options, error))
        return false;

    settings->flags = options.flags | environment_flags(arena);
    const char *version = environment_name(arena, options.version, "FAULTLINE_VERSION");
    settings->version = version ? version : "";
    settings->quota.reports = options.max_reports ? options.max_reports : QUOTA_DEFAULT_REPORTS;
    settings->quota.bytes = options.max_bytes ? options.max_bytes : QUOTA_DEFAULT_BYTES;
    settings->reporter = absolute(arena, options.reporter);
    settings->callback = options.callback;
    settings->callback_data = options.callback_data;
    settings->is_set_uid = getauxval(AT_SECURE) != 0;
    struct stat root;
    if (stat("/", &root) == 0) {
        settings->root_device = root.st_dev;
        settings->root_inode = root.st_ino;
    }
    for (size_t i = 0; options.environment && options.environment[i]; i++)
        settings->reported_variables[i] = copy(arena, options.environment[i]);
    prepare_upload(settings, arena, &options);
    pass_on(settings->reporter_environment, arena, common_variables);
    char cpu_model[NAME_LIMIT + 1];
    struct text model = TEXT_IN(cpu_model);
    native_cpu_model(&model);
    settings->machine = machine_describe(arena, "", cpu_model);
    name_program(settings, arena, environment_name(arena, options.product, "FAULTLINE_PRODUCT"));
    settings->layout = own_process_layout(settings->executable);
    settings->startup_stderr = stderr_at_startup();
    return choose_store(settings, arena, options.directory, error) &&
           (!arena->exhausted || error_out_of_memory(error));
}
