#include "store/path.h"

#include "base/file.h"
#include "base/macros.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const store_companion_suffixes[COMPANION_COUNT] = {".resolved", ".retry", ".sent",
                                                               ".rejected", ".form"};

size_t store_id_length(const char *name)
{
    if (text_ends_with(name, STORE_RUN_SUFFIX))
        return strlen(name) - strlen(STORE_RUN_SUFFIX);
    return text_ends_with(name, STORE_DUMP_SUFFIX) ? strlen(name) - strlen(STORE_DUMP_SUFFIX) : 0;
}

bool store_companion_path(char path[PATH_MAX], const char *dump_path,
                          enum store_companion companion)
{
    size_t length = store_id_length(dump_path);
    return text_print(path, PATH_MAX, "%.*s%s", (int)(length ? length : strlen(dump_path)),
                      dump_path, store_companion_suffixes[companion]);
}

bool store_holds_path(const char *root, const char *path)
{
    size_t length = strlen(root);
    return strncmp(path, root, length) == 0 && path[length] == '/';
}

bool store_private_root(char root[STORE_PRIVATE_ROOT_SIZE], unsigned index)
{
    static const char *const parents[] = {"/var/tmp", "/tmp"};
    return index < COUNT(parents) &&
           text_print(root, STORE_PRIVATE_ROOT_SIZE, "%s/faultline-%u", parents[index], geteuid());
}

bool store_is_private_root(const char *root)
{
    char private_root[STORE_PRIVATE_ROOT_SIZE];
    for (unsigned i = 0; store_private_root(private_root, i); i++)
        if (strcmp(root, private_root) == 0)
            return true;
    return false;
}

bool store_check_private_root(const char *root, const struct stat *status,
                              struct faultline_error *error)
{
    if (status && S_ISDIR(status->st_mode) && status->st_uid == geteuid() &&
        !(status->st_mode & 077))
        return true;
    return error_set(error, FAULTLINE_ERROR_SYSTEM, "%s is not a private directory of this user",
                     root);
}

bool store_check_root(const char *root, struct faultline_error *error)
{
    struct stat status;
    return !store_is_private_root(root) || lstat(root, &status) != 0 ||
           store_check_private_root(root, &status, error);
}

bool store_create_root(const char *root, struct faultline_error *error)
{
    return file_make_directories(root, error) && store_check_root(root, error);
}

static bool is_safe_in_names(char character)
{
    char lower = (char)(character | 0x20);
    return (lower >= 'a' && lower <= 'z') || (character >= '0' && character <= '9') ||
           character == '-' || character == '_';
}

void store_program_name(char name[STORE_PROGRAM_SIZE], const char *product, const char *identity)
{
    struct text safe = text_begin(name, STORE_PROGRAM_SIZE);
    for (const char *at = product; *at && safe.length < STORE_PROGRAM_SIZE - 16; at++)
        text_append(&safe, is_safe_in_names(*at) ? at : "_", 1);
    if (!identity && product[0] && strcmp(name, product) == 0)
        return;
    /* Products that differ must not share a folder. */
    uint64_t hash = text_hash(TEXT_HASH_START, product, strlen(product));
    if (identity)
        hash = text_hash(hash, identity, strlen(identity));
    text_format(&safe, ".%08x", (unsigned)(hash ^ hash >> 32));
}
