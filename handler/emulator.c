#include "handler/emulator.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool emulator_is_present;

static bool is_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "/vgpreload_core-");
}

/* Every Linux has this call, and qemu cannot: the kernel would have to read the list. */
static bool is_qemu(void)
{
    void *list;
    size_t size;
    return syscall(SYS_get_robust_list, 0, &list, &size) != 0 && errno == ENOSYS;
}

void emulator_detect(void)
{
    emulator_is_present = is_qemu() || is_valgrind();
}
