#include "handler/helper_path.h"

#include "base/macros.h"

#include <unistd.h>

static bool try_beside(char path[PATH_MAX], const char *file, const char *relative,
                       const char *name)
{
    return file && file[0] == '/' &&
           text_print(path, PATH_MAX, "%.*s%s%s", (int)(text_base_name(file) - file), file,
                      relative, name) &&
           access(path, X_OK) == 0;
}

bool helper_path_find(char path[PATH_MAX], const char *name, const struct settings *settings)
{
    static const char *const relatives[] = {"../" FAULTLINE_HELPERDIR "/",
                                            "../../" FAULTLINE_HELPERDIR "/", ""};
    if (try_beside(path, settings->reporter, "", name))
        return true;
    const char *const files[] = {settings->library, settings->executable};
    for (size_t i = 0; i < COUNT(files); i++)
        for (size_t j = 0; j < COUNT(relatives); j++)
            if (try_beside(path, files[i], relatives[j], name))
                return true;
    return try_beside(path, FAULTLINE_PREFIX "/", FAULTLINE_HELPERDIR "/", name);
}
