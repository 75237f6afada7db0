#include "handler/api/machine.h"

#include "base/file.h"
#include "handler/arch/native.h"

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

static const char *name_distribution(struct arena *arena)
{
    static const char label[] = "PRETTY_NAME=";
    char bytes[1024];
    const char *name =
        file_read_start("/etc/os-release", bytes, sizeof bytes) > 0 ? strstr(bytes, label) : NULL;
    name = name ? name + strlen(label) : "";
    name += *name == '"';
    return arena_copy(arena, name, strcspn(name, "\"\n"));
}

static const char *name_cpu(struct arena *arena)
{
    char bytes[256];
    struct text model = TEXT_IN(bytes);
    native_cpu_model(&model);
    return arena_copy(arena, model.bytes, model.length);
}

struct machine machine_describe(struct arena *arena)
{
    cpu_set_t allowed;
    bool has_cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return (struct machine){name_kernel(arena), name_distribution(arena), name_cpu(arena),
                            has_cpus ? (unsigned)CPU_COUNT(&allowed) : 0};
}
