/* The native methods of Faults.java. They ignore JNI's arguments. */
#include <faultline/faultline.h>

static int *volatile null_pointer;

void Java_Faults_start(void)
{
    faultline_init(NULL);
}

void Java_Faults_crash(void)
{
    *null_pointer = 1;
}
