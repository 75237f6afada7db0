#include "report/process/machine.h"

#include "base/file.h"
#include "base/text.h"

#include <sched.h>
#include <string.h>
#include <sys/utsname.h>

static const char *name_kernel(struct arena *arena)
{
    struct utsname system;
    char line[sizeof system] = "";
    if (uname(&system) == 0)
        text_print(line, sizeof line, "%s %s %s", system.sysname, system.release, system.machine);
    return arena_copy(arena, line, strlen(line));
}

static const char *name_distribution(struct arena *arena, const char *root)
{
    static const char label[] = "PRETTY_NAME=";
    char path[64], bytes[1024];
    text_print(path, sizeof path, "%s/etc/os-release", root);
    const char *name = file_read_start(path, bytes, sizeof bytes) > 0 ? strstr(bytes, label) : NULL;
    name = name ? name + strlen(label) : "";
    name += *name == '"';
    return arena_copy(arena, name, strcspn(name, "\"\n"));
}

struct machine machine_describe(struct arena *arena, const char *root, const char *cpu_model)
{
    cpu_set_t allowed;
    bool has_cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return (struct machine){name_kernel(arena), name_distribution(arena, root),
                            arena_copy(arena, cpu_model, strlen(cpu_model)),
                            has_cpus ? (unsigned)CPU_COUNT(&allowed) : 0};
}
