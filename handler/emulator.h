/* qemu-user, which runs the containers of other CPUs, is not quite Linux. Its /proc shows the
 * emulator's own threads, sp and pc, and but for /proc/self/maps its own memory. It takes a fault
 * that a program queues for one of its own. Valgrind is much the same. */
#ifndef FAULTLINE_HANDLER_EMULATOR_H
#define FAULTLINE_HANDLER_EMULATOR_H

#include <stdbool.h>
#include <stdint.h>

extern bool emulator_is_present;

/* For start-up, before the program can have entered a sandbox. */
void emulator_detect(void);

/* A time limit, lengthened for emulated code. */
static inline uint64_t emulator_stretch(uint64_t nanoseconds)
{
    enum { SLOWDOWN = 8 };
    return emulator_is_present ? SLOWDOWN * nanoseconds : nanoseconds;
}

#endif
