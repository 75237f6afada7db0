#include "symbolizer/find/finder.h"

#include <dirent.h>
#include <sys/stat.h>

static bool offer(const struct file_search *search, struct elf_file *file)
{
    return file && search->accept(search, file);
}

#define FORMAT_PATH(path, format)                                                                  \
    __extension__({                                                                                \
        struct text text_ = TEXT_IN(path);                                                         \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        text_vformat(&text_, format, arguments_);                                                  \
        va_end(arguments_);                                                                        \
        !text_.truncated;                                                                          \
    })

bool finder_try_path(const struct file_search *search, const char *format, ...)
{
    char path[PATH_MAX];
    struct stat status;
    /* Merely opening a device can set it off. */
    if (!FORMAT_PATH(path, format) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    struct faultline_error error;
    struct elf_file *file = elf_file_open(path, &error);
    if (!file && error.status != FAULTLINE_ERROR_FORMAT && search->open_error)
        *search->open_error = error;
    return offer(search, file);
}

bool finder_try_named_path(const struct file_search *search, const char *format, ...)
{
    const struct symbols_search *places = &search->finder->search;
    char path[PATH_MAX];
    if (!places->trust_paths || !FORMAT_PATH(path, format))
        return false;
    return (places->sysroot && finder_try_path(search, "%s/%s", places->sysroot, path)) ||
           finder_try_path(search, "%s", path);
}

/* Debian has a folder for each CPU, such as x86_64-linux-gnu. */
static bool try_multiarch_folders(const struct file_search *search, const char *folder,
                                  const char *name)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(listing));)
        found = strstr(entry->d_name, "-linux-") &&
                finder_try_path(search, "%s/%s/%s", folder, entry->d_name, name);
    closedir(listing);
    return found;
}

static bool try_library_root(const struct file_search *search, const char *root, const char *name)
{
    static const char *const folders[] = {"usr/lib", "usr/lib64", "lib", "lib64", "usr/local/lib"};
    for (size_t i = 0; i < COUNT(folders); i++) {
        char folder[PATH_MAX];
        text_print(folder, sizeof folder, "%s/%s", root, folders[i]);
        if (finder_try_path(search, "%s/%s", folder, name) ||
            try_multiarch_folders(search, folder, name))
            return true;
    }
    return false;
}

bool finder_try_library_folders(const struct file_search *search, const char *name)
{
    const struct symbols_search *places = &search->finder->search;
    return places->trust_paths &&
           ((places->sysroot && try_library_root(search, places->sysroot, name)) ||
            try_library_root(search, "", name));
}

bool finder_try_descriptors(const struct file_search *search)
{
    const struct symbols_search *places = &search->finder->search;
    for (size_t i = 0; i < places->descriptor_count; i++)
        if (offer(search, elf_file_open_descriptor(places->descriptors[i], NULL)))
            return true;
    return false;
}

static bool try_id_folder(const struct file_search *search, const char *root, const char *below,
                          const char *hex)
{
    return finder_try_path(search, "%s%s/.build-id/%.*s/%s.debug", root, below, 2, hex, hex + 2) ||
           finder_try_path(search, "%s%s/.build-id/%.*s/%s", root, below, 2, hex, hex + 2);
}

bool finder_try_id_folders(const struct file_search *search, const struct build_id *id)
{
    const struct symbols_search *places = &search->finder->search;
    if (!build_id_is_known(id))
        return false;
    if (places->build_id_folder && try_id_folder(search, places->build_id_folder, "", id->hex))
        return true;
    for (size_t i = 0; i < places->path_count; i++)
        if (try_id_folder(search, places->paths[i], "", id->hex))
            return true;
    return (places->sysroot && try_id_folder(search, places->sysroot, "/usr/lib/debug", id->hex)) ||
           try_id_folder(search, "", "/usr/lib/debug", id->hex);
}

static struct catalog *catalog_of(struct finder *finder)
{
    if (!finder->has_catalog)
        catalog_list(&finder->catalog, finder->search.paths, finder->search.path_count);
    finder->has_catalog = true;
    return &finder->catalog;
}

bool finder_try_catalog_name(const struct file_search *search, const char *name)
{
    const char *path;
    for (size_t at = 0; (path = catalog_next_named(catalog_of(search->finder), name, &at));)
        if (finder_try_path(search, "%s", path))
            return true;
    return false;
}

bool finder_try_catalog_id(const struct file_search *search, const struct build_id *id)
{
    const char *path;
    for (size_t at = 0; (path = catalog_next_with_id(catalog_of(search->finder), id, &at));)
        if (finder_try_path(search, "%s", path))
            return true;
    return false;
}

bool finder_try_servers(const struct file_search *search, enum download_kind kind,
                        const struct build_id *id, const char *name)
{
    struct finder *finder = search->finder;
    char path[PATH_MAX];
    return finder->search.use_debuginfod && build_id_is_known(id) &&
           download_file(&finder->downloader, kind, id, finder->search.show_progress ? name : NULL,
                         path) &&
           finder_try_path(search, "%s", path);
}
