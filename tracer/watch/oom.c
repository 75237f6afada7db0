#include "tracer/watch/oom.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "report/process/proc.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RESERVE_LIMIT (4 * MIB)

/* Version 1 comes first, because a machine that has both keeps the memory controller there. */
static const struct version {
    const char *line_mark, *mount, *counter_file, *limit_file;
} versions[] = {
    {":memory:", "/sys/fs/cgroup/memory", "memory.oom_control", "memory.limit_in_bytes"},
    {"0::", "/sys/fs/cgroup", "memory.events", "memory.max"},
};

static struct {
    const struct version *version; /* NULL if there is no counter */
    char name[PATH_MAX], folder[PATH_MAX];
    uint64_t limit;
    uint64_t explained, sampled; /* values of the counter; the second becomes the first next */
    void *reserve;
} cgroup;

static bool read_name(pid_t tid, const struct version *version, char name[PATH_MAX])
{
    char lines[4 * KIB];
    proc_read_task(tid, (uint32_t)tid, "cgroup", lines, sizeof lines);
    const char *mark = version->line_mark;
    const char *found = mark[0] == ':' ? strstr(lines, mark) : proc_field(lines, mark);
    if (found && mark[0] == ':')
        found += strlen(mark);
    return found && text_print(name, PATH_MAX, "%.*s", (int)strcspn(found, "\n"), found);
}

static bool read_file(const char *folder, const char *name, char *text, size_t capacity)
{
    char path[PATH_MAX];
    text[0] = '\0';
    return text_print(path, sizeof path, "%s/%s", folder, name) &&
           file_read_start(path, text, capacity) > 0;
}

static uint64_t read_counter(void)
{
    char text[512];
    read_file(cgroup.folder, cgroup.version->counter_file, text, sizeof text);
    return proc_field_number(text, "oom_kill ", 10);
}

/* The smallest limit of the cgroup and those above it. Version 1 writes "none" as a huge number. */
static uint64_t read_limit(void)
{
    char folder[PATH_MAX], text[32];
    uint64_t limit = 0;
    text_print(folder, sizeof folder, "%s", cgroup.folder);
    for (; strlen(folder) >= strlen(cgroup.version->mount); *strrchr(folder, '/') = '\0') {
        read_file(folder, cgroup.version->limit_file, text, sizeof text);
        uint64_t value = strtoull(text, NULL, 10);
        if (value > 0 && value < UINT64_C(1) << 62 && (limit == 0 || value < limit))
            limit = value;
    }
    return limit;
}

static size_t reserve_size(void)
{
    return (size_t)MIN(cgroup.limit / 16, RESERVE_LIMIT);
}

/* At the limit nothing can be allocated until the victim's memory is gone, stacks and all. */
static void fill_reserve(void)
{
    if (cgroup.reserve || cgroup.limit == 0)
        return;
    void *pages = mmap(NULL, reserve_size(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    cgroup.reserve = pages == MAP_FAILED ? NULL : pages;
}

/* A container may have its own cgroup mounted as the root, whatever its name. */
static bool find_folder(const struct version *version)
{
    char text[8];
    if (!read_name(getpid(), version, cgroup.name))
        return false;
    text_print(cgroup.folder, sizeof cgroup.folder, "%s%s", version->mount, cgroup.name);
    if (access(cgroup.folder, F_OK) != 0)
        text_print(cgroup.folder, sizeof cgroup.folder, "%s", version->mount);
    return read_file(cgroup.folder, version->counter_file, text, sizeof text);
}

void oom_begin(void)
{
    for (size_t i = 0; i < COUNT(versions) && !cgroup.version; i++)
        if (find_folder(&versions[i]))
            cgroup.version = &versions[i];
    if (!cgroup.version)
        return;
    cgroup.explained = cgroup.sampled = read_counter();
    cgroup.limit = read_limit();
    fill_reserve();
    if (cgroup.reserve) /* where that is allowed: our code is the first thing to be paged out */
        mlockall(MCL_CURRENT | MCL_ONFAULT);
}

void oom_sample(void)
{
    if (!cgroup.version)
        return;
    cgroup.explained = MAX(cgroup.explained, cgroup.sampled);
    cgroup.sampled = read_counter();
    fill_reserve();
}

static bool is_inside(pid_t tid)
{
    char name[PATH_MAX];
    size_t length = strcmp(cgroup.name, "/") == 0 ? 0 : strlen(cgroup.name);
    return read_name(tid, cgroup.version, name) && strncmp(name, cgroup.name, length) == 0 &&
           (name[length] == '\0' || name[length] == '/');
}

bool oom_claim_kill(pid_t tid)
{
    if (cgroup.reserve)
        munmap(cgroup.reserve, reserve_size());
    cgroup.reserve = NULL;
    if (!cgroup.version || read_counter() <= cgroup.explained || !is_inside(tid))
        return false;
    cgroup.explained++;
    return true;
}

/* Before Linux 5.15 this fails, but there the kernel takes the memory at once by itself. */
void oom_release_victim(pid_t pid)
{
    enum { PROCESS_MRELEASE = 448 };
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    if (process < 0)
        return;
    syscall(PROCESS_MRELEASE, process, 0);
    close(process);
}

uint64_t oom_limit(void)
{
    return cgroup.limit;
}
