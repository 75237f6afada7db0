/* Prints the address of some generated x86-64 code, and faults in it at the end of its input. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

int main(void)
{
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x0f, 0x0b}; /* a frame, and ud2 */
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    printf("%p\n", page);
    fflush(stdout);
    getchar();
    ((void (*)(void))page)();
    return 1;
}
