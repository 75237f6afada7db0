/* Makes libfaultline-preload.so start the handler as soon as it is loaded. */
#include <faultline/faultline.h>

#include <stdio.h>

__attribute__((constructor)) static void start(void)
{
    if (faultline_init(NULL) != FAULTLINE_OK)
        fprintf(stderr, "faultline: %s\n", faultline_init_error());
}
