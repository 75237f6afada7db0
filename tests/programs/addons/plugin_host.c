/* A C program that loads plug-ins privately. Its arguments are pairs of a plug-in and the function
 * to call in it, after which the plug-in is closed. */
#include <dlfcn.h>
#include <err.h>

int main(int count, char **arguments)
{
    for (int i = 1; i + 1 < count; i += 2) {
        void *plugin = dlopen(arguments[i], RTLD_LAZY | RTLD_LOCAL);
        if (!plugin)
            errx(1, "%s", dlerror());
        ((void (*)(void))dlsym(plugin, arguments[i + 1]))();
        dlclose(plugin);
    }
    return 0;
}
