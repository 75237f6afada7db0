/* A library that crashes as it is loaded. */
static int *volatile null_pointer;

__attribute__((constructor)) static void set_up(void)
{
    *null_pointer = 1;
}
