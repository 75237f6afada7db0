/* Each thread starts the next and keeps, in r12, an address on its own starter's stack. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STARTERS = 20 };

static atomic_int started, waiting;

static void *run(void *starter)
{
    pthread_t next;
    if (started++ < STARTERS) {
        pthread_create(&next, NULL, run, &next);
        __asm__ volatile("mov %1, %%r12; lock incl %0; 1: mov %2, %%eax; syscall; jmp 1b"
                         : "+m"(waiting)
                         : "r"(starter), "i"(SYS_pause)
                         : "r12", "rax", "rcx", "r11");
    }
    while (waiting < STARTERS)
        usleep(1000);
    __asm__ volatile("mov %0, %%r12; ud2" : : "r"(starter) : "r12");
    return NULL;
}

int main(void)
{
    run(NULL);
}
