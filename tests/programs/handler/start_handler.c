/* Linked into a static program, does what the preload library does for a dynamic one. */
#include <faultline/faultline.h>

#include <stddef.h>

__attribute__((constructor)) static void start_handler(void)
{
    faultline_init(NULL);
}
