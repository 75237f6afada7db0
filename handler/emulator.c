#include "handler/emulator.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

bool emulator_is_present;

/* Every Linux has this call, and an emulator cannot: the kernel would have to read the list. */
void emulator_detect(void)
{
    void *list;
    size_t size;
    emulator_is_present = syscall(SYS_get_robust_list, 0, &list, &size) != 0 && errno == ENOSYS;
}
