/* The smallest application, built outside the checkout by each way of depending on Faultline. */
#include <faultline/faultline.h>

#if defined(_GNU_SOURCE) || defined(_FILE_OFFSET_BITS) || defined(FAULTLINE_VERSION)
#ifdef FORBID_LEAKS
#error "Faultline's own flags have reached an application"
#endif
#endif

int *volatile nowhere;

__attribute__((noinline)) static void fill_in(int value)
{
    *nowhere = value;
}

int main(void)
{
    faultline_init(NULL);
    fill_in(42);
    return 0;
}
