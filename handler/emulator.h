/* qemu-user, which runs the containers of other CPUs, is not quite Linux. Its /proc shows the
 * emulator's own threads, sp and pc, and but for /proc/self/maps its own memory. It takes a fault
 * that a program queues for one of its own. */
#ifndef FAULTLINE_HANDLER_EMULATOR_H
#define FAULTLINE_HANDLER_EMULATOR_H

#include <stdbool.h>

extern bool emulator_is_present;

/* For start-up, before the program can have entered a sandbox. */
void emulator_detect(void);

#endif
