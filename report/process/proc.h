/* What /proc says of a process and its threads. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_PROCESS_PROC_H
#define FAULTLINE_REPORT_PROCESS_PROC_H

#include "unwinder/cpu.h"

#include <sys/types.h>

enum { PROC_SELF = 0 /* as a pid */, PROC_NAME_SIZE = 16, PROC_STATUS_SIZE = 4096 };

/* Reads the start of a thread's file, as file_read_start() does. */
ssize_t proc_read_task(pid_t pid, uint32_t tid, const char *name, char *buffer, size_t capacity);

/* The value on the line that begins with `name`, such as "State:". NULL or 0 if there is none. */
const char *proc_field(const char *text, const char *name);
uint64_t proc_field_number(const char *text, const char *name, unsigned base);

/* A field of a `stat` file, from 3 up as proc(5) numbers them. 0 if there is none. */
uint64_t proc_stat_number(const char *line, unsigned field);

/* Opens the folder of a process's threads, or returns -1. What is read of every thread is found
 * from there, since looking up the path takes much of the time. */
int proc_open_tasks(pid_t pid);

void proc_read_name(int tasks_fd, uint32_t tid, char name[PROC_NAME_SIZE]);

/* Sets sp and pc, and a system call's first arguments. Fails for a thread that is running. */
bool proc_read_position(int tasks_fd, uint32_t tid, const struct cpu *cpu,
                        struct registers *registers);
bool proc_parse_position(const char *line, const struct cpu *cpu, struct registers *registers);

/* The entries of a folder such as /proc/PID/fd, or 0 if it cannot tell. If `is_own`, the one that
 * counting takes is left out. */
unsigned proc_count_descriptors(const char *path, bool is_own);

#endif
