#include "report/process/proc.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

ssize_t proc_read_task(pid_t pid, uint32_t tid, const char *name, char *buffer, size_t capacity)
{
    char path[64];
    if (pid == PROC_SELF)
        text_print(path, sizeof path, "/proc/self/task/%u/%s", tid, name);
    else
        text_print(path, sizeof path, "/proc/%d/task/%u/%s", pid, tid, name);
    buffer[0] = '\0';
    return file_read_start(path, buffer, capacity);
}

const char *proc_field(const char *text, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = text; (at = strstr(at, name)) != NULL; at += length)
        if (at == text || at[-1] == '\n')
            return at + length + strspn(at + length, " \t");
    return NULL;
}

static uint64_t parse_number(const char *digits, unsigned base)
{
    uint64_t value = 0;
    return digits && text_parse_number(&digits, digits + strlen(digits), base, &value) ? value : 0;
}

uint64_t proc_field_number(const char *text, const char *name, unsigned base)
{
    return parse_number(proc_field(text, name), base);
}

uint64_t proc_stat_number(const char *line, unsigned field)
{
    const char *at = strrchr(line, ')'); /* the second field is a name, which can hold anything */
    for (unsigned i = 2; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return parse_number(at ? at + 1 : NULL, 10);
}

int proc_open_tasks(pid_t pid)
{
    char path[32] = "/proc/self/task";
    if (pid != PROC_SELF)
        text_print(path, sizeof path, "/proc/%d/task", pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The kernel gives a file of one line whole, so there is no second read to find its end. */
static ssize_t read_line(int tasks_fd, uint32_t tid, const char *name, char *line, size_t capacity)
{
    char path[32];
    text_print(path, sizeof path, "%u/%s", tid, name);
    int fd = openat(tasks_fd, path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, line, capacity - 1);
    line[MAX(length, 0)] = '\0';
    if (fd >= 0)
        close(fd);
    return length;
}

void proc_read_name(int tasks_fd, uint32_t tid, char name[PROC_NAME_SIZE])
{
    char line[PROC_NAME_SIZE + 1];
    ssize_t length = read_line(tasks_fd, tid, "comm", line, sizeof line);
    if (length > 0)
        text_print(name, PROC_NAME_SIZE, "%.*s", (int)length - 1, line);
}

/* The line is "running", or has a system call's number and six arguments, if any, then sp and pc.
 */
bool proc_parse_position(const char *line, const struct cpu *cpu, struct registers *registers)
{
    uint64_t values[8] = {0};
    size_t count = 0;
    for (const char *at = line; count < COUNT(values) && (at = strstr(at, " 0x")) != NULL;) {
        at += strlen(" 0x");
        values[count++] = parse_number(at, 16);
    }
    if (count < 2 || values[count - 2] == 0 || values[count - 1] == 0)
        return false;
    registers_set(registers, cpu->sp, values[count - 2]);
    registers_set(registers, cpu->pc, values[count - 1]);
    for (size_t i = 0; count == COUNT(values) && i < COUNT(cpu->syscall_arguments); i++)
        registers_set(registers, cpu->syscall_arguments[i], values[i]);
    return true;
}

bool proc_read_position(int tasks_fd, uint32_t tid, const struct cpu *cpu,
                        struct registers *registers)
{
    char line[256];
    read_line(tasks_fd, tid, "syscall", line, sizeof line);
    return proc_parse_position(line, cpu, registers);
}

/* Since Linux 6.2 the directory's size is the count, which is far cheaper than listing it. */
unsigned proc_count_descriptors(const char *path, bool is_own)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > 0)
        return (unsigned)status.st_size;
    struct directory_reader reader = {.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (reader.fd < 0)
        return 0;
    unsigned count = 0;
    while (directory_next(&reader, NULL))
        count++;
    close(reader.fd);
    return count - is_own;
}
