#include "handler/threads/task.h"

#include "base/file.h"
#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/emulator.h"
#include "handler/kernel.h"
#include "handler/signals/private_signal.h"

#include <string.h>

static ssize_t read_task_file(uint32_t tid, const char *name, char *buffer, size_t capacity)
{
    char path[64];
    text_print(path, sizeof path, "/proc/self/task/%u/%s", tid, name);
    return file_read_start(path, buffer, capacity);
}

static bool set_has_our_signal(const char *status, const char *label)
{
    const char *digits = strstr(status, label);
    uint64_t set = 0;
    if (digits) {
        digits += strlen(label);
        text_parse_number(&digits, digits + strlen(digits), 16, &set);
    }
    return set >> (PRIVATE_SIGNAL - 1) & 1;
}

enum task_state task_read_state(uint32_t tid)
{
    static const char label[] = "\nState:\t";
    char status[4096];
    const char *state =
        read_task_file(tid, "status", status, sizeof status) > 0 ? strstr(status, label) : NULL;
    if (!state)
        return kernel_signal_thread((pid_t)tid, 0) ? TASK_DELAYED : TASK_GONE;
    switch (state[strlen(label)]) {
    case 'Z':
    case 'X':
        return TASK_GONE;
    case 'S': /* an emulator may be waiting for a lock of its own, with the signal in hand */
        return emulator_is_present ? TASK_RUNNING : TASK_ASLEEP;
    case 'R':
        return set_has_our_signal(status, "\nSigPnd:\t") &&
                       set_has_our_signal(status, "\nSigBlk:\t")
                   ? TASK_DELAYED
                   : TASK_RUNNING;
    default:
        return TASK_DELAYED;
    }
}

void task_read_name(uint32_t tid, char name[THREAD_NAME_SIZE])
{
    char line[THREAD_NAME_SIZE + 1];
    ssize_t length = read_task_file(tid, "comm", line, sizeof line);
    if (length > 0)
        text_print(name, THREAD_NAME_SIZE, "%.*s", (int)length - 1, line);
}

/* The line is "running", or has a system call's number and six arguments, if any, then sp and pc.
 */
bool task_read_position(uint32_t tid, struct registers *registers)
{
    char line[256];
    ssize_t length = read_task_file(tid, "syscall", line, sizeof line);
    uint64_t values[8] = {0};
    size_t count = 0;
    for (const char *at = line;
         length > 0 && count < COUNT(values) && (at = strstr(at, " 0x")) != NULL;) {
        at += strlen(" 0x");
        text_parse_number(&at, line + length, 16, &values[count++]);
    }
    if (count < 2 || values[count - 2] == 0 || values[count - 1] == 0 || emulator_is_present)
        return false;
    registers_set(registers, native_cpu->sp, values[count - 2]);
    registers_set(registers, native_cpu->pc, values[count - 1]);
    for (size_t i = 0; count == COUNT(values) && i < COUNT(native_cpu->syscall_arguments); i++)
        registers_set(registers, native_cpu->syscall_arguments[i], values[i]);
    return true;
}
