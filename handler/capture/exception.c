/* The type and what() of an uncaught C++ exception, read by the Itanium C++ ABI from whichever
 * runtime the program has loaded. */
#include "handler/capture/exception.h"

#include "base/macros.h"
#include "base/text.h"
#include "handler/capture/elf_symbols.h"
#include "handler/context/related_stacks.h"

#include <signal.h>
#include <string.h>
#include <unwind.h>

enum { SEARCHED_FRAMES = 16, BASE_DEPTH_LIMIT = 16, TEXT_LIMIT = 2048 };

static uintptr_t word_at(struct memory_probe *probe, uintptr_t address, intptr_t index)
{
    uintptr_t word = 0;
    memory_read(probe, address + (uintptr_t)index * sizeof word, &word, sizeof word);
    return word;
}

static const char *copy_string(struct report *report, struct memory_probe *probe, uintptr_t address)
{
    char *copy = arena_allocate(report->arena, TEXT_LIMIT, 1);
    return copy && memory_read_string(probe, address, copy, TEXT_LIMIT) ? copy : "";
}

static bool type_is_named(struct memory_probe *probe, uintptr_t type, const char *name)
{
    char found[64];
    return memory_read_string(probe, word_at(probe, type, 1), found, sizeof found) &&
           strcmp(found, name) == 0;
}

/* Returns the address of the object's std::exception part, or 0. */
static uintptr_t find_std_exception(struct memory_probe *probe, uintptr_t type, uintptr_t object,
                                    unsigned depth)
{
    enum { IS_VIRTUAL = 1, OFFSET_SHIFT = 8 };
    if (type_is_named(probe, type, "St9exception"))
        return object;
    uintptr_t kind = depth < BASE_DEPTH_LIMIT ? word_at(probe, word_at(probe, type, 0), -1) : 0;
    if (type_is_named(probe, kind, "N10__cxxabiv120__si_class_type_infoE"))
        return find_std_exception(probe, word_at(probe, type, 2), object, depth + 1);
    struct {
        uintptr_t virtual_table, name;
        unsigned flags, base_count;
    } several;
    if (!type_is_named(probe, kind, "N10__cxxabiv121__vmi_class_type_infoE") ||
        !memory_read(probe, type, &several, sizeof several))
        return 0;
    uintptr_t found = 0, bases = type + sizeof several;
    for (intptr_t i = 0; !found && i < (intptr_t)MIN(several.base_count, 64); i++) {
        intptr_t place = (intptr_t)word_at(probe, bases, 2 * i + 1);
        uintptr_t offset = (uintptr_t)(place >> OFFSET_SHIFT);
        if (place & IS_VIRTUAL)
            offset = word_at(probe, word_at(probe, object, 0) + offset, 0);
        found = find_std_exception(probe, word_at(probe, bases, 2 * i), object + offset, depth + 1);
    }
    return found;
}

/* The runtime's header differs in size among runtimes. It ends in the unwinder's, which begins with
 * a class such as "GNUCC++\0", and the object follows. */
static void find_thrown_object(struct memory_probe *probe, uintptr_t header,
                               struct addon_exception *exception)
{
    enum { LANGUAGE = 'C' << 16 | '+' << 8 | '+', IS_DEPENDENT = 1, HEADER_LIMIT = 160 };
    for (uintptr_t at = header; at < header + HEADER_LIMIT; at += 8) {
        uint64_t class = 0;
        memory_read(probe, at, &class, sizeof class);
#ifdef __ARM_EABI_UNWINDER__
        class = __builtin_bswap64(class); /* there it is a string, and not a number */
#endif
        if ((class >> 8 & 0xffffff) != LANGUAGE)
            continue;
        exception->is_dependent = class & IS_DEPENDENT;
        if (exception->is_dependent) /* libc++abi pads in front of the pointer */
            exception->object = word_at(probe, header, word_at(probe, header, 0) ? 0 : 1);
        else
            exception->object = at + sizeof(struct _Unwind_Exception);
        return;
    }
}

static struct addon_exception ask_runtime(struct memory_probe *probe,
                                          const struct elf_symbols *runtime)
{
    uintptr_t (*current_type)(void) =
        elf_symbols_find_pointer(runtime, "__cxa_current_exception_type");
    uintptr_t (*get_globals)(void) = elf_symbols_find_pointer(runtime, "__cxa_get_globals");
    struct {
        uintptr_t caught;
        unsigned uncaught_count;
    } globals = {0};
    if (!current_type || !get_globals ||
        !memory_read(probe, get_globals(), &globals, sizeof globals))
        return (struct addon_exception){0};
    struct addon_exception exception = {.type = current_type(),
                                        .in_flight_count = globals.uncaught_count};
    if (exception.type)
        find_thrown_object(probe, globals.caught, &exception);
    return exception;
}

#pragma weak faultline_throw_sites_recall

/* A library that came with a plug-in was not there when our reference to it was bound. */
static throw_sites_recall *find_throw_sites(const struct report *report, struct memory_probe *probe)
{
    static const char name[] = "libfaultline-throw-sites.so";
    throw_sites_recall *recall = faultline_throw_sites_recall;
    for (size_t i = 0; !recall && i < report->module_count; i++) {
        if (strncmp(text_base_name(report->modules[i].path), name, strlen(name)) != 0)
            continue;
        struct elf_symbols library;
        elf_symbols_open(&library, probe, &report->modules[i]);
        recall = elf_symbols_find_pointer(&library, "faultline_throw_sites_recall");
        elf_symbols_close(&library);
    }
    return recall;
}

static void read_throw_site(struct report *report, struct memory_probe *probe,
                            struct addon_exception *exception)
{
    throw_sites_recall *recall = find_throw_sites(report, probe);
    struct addon_stack *stack = recall ? ARENA_ARRAY(report->arena, struct addon_stack, 1) : NULL;
    if (!stack)
        return;
    exception->tid = report->crashed_thread->tid;
    recall(exception, stack);
    related_stacks_add(report, RELATED_THROWN, stack);
}

static void read_exception(struct report *report, struct memory_probe *probe,
                           const struct elf_symbols *runtime)
{
    enum { WHAT_SLOT = 2 }; /* after the two destructors */
    struct addon_exception thrown = ask_runtime(probe, runtime);
    read_throw_site(report, probe, &thrown);
    if (!thrown.type)
        return;
    const char *name = copy_string(report, probe, word_at(probe, thrown.type, 1));
    report->exception_type = name + (name[0] == '*'); /* marks a type without linkage */

    uintptr_t exception =
        thrown.object ? find_std_exception(probe, thrown.type, thrown.object, 0) : 0;
    uintptr_t (*what)(uintptr_t) = (void *)word_at(probe, word_at(probe, exception, 0), WHAT_SLOT);
    if (what)
        report->exception_what = copy_string(report, probe, what(exception));
}

static bool passes_through(const struct elf_symbols *runtime, const struct stack *stack,
                           const char *name)
{
    struct range function = elf_symbols_find(runtime, name);
    for (uint32_t i = 0; i < MIN(stack->count, SEARCHED_FRAMES); i++)
        if (range_contains(function, frame_lookup_address(&stack->frames[i])))
            return true;
    return false;
}

/* abort() or a pure virtual call in a catch block has a current exception too, but a caught one. */
static bool is_terminating(const struct elf_symbols *runtime, const struct stack *stack)
{
    static const char *const signs[] = {"_ZSt9terminatev", "__gxx_personality_v0",
                                        "__cxa_call_terminate", "__cxa_throw", "__cxa_rethrow"};
    for (size_t i = 0; i < COUNT(signs); i++)
        if (passes_through(runtime, stack, signs[i]))
            return !passes_through(runtime, stack, "__cxa_pure_virtual");
    return false;
}

void exception_read(struct report *report, struct memory_probe *probe)
{
    if (report->signal.number != SIGABRT || !report->crashed_thread || report->abort_message[0])
        return;
    const struct stack *stack = &report->crashed_thread->stack;
    const struct report_module *last = NULL;
    for (uint32_t i = 0; i < MIN(stack->count, SEARCHED_FRAMES) && !report->exception_type[0];
         i++) {
        const struct report_module *module = report_find_module(report, stack->frames[i].pc);
        if (!module || module == last)
            continue;
        struct elf_symbols runtime;
        elf_symbols_open(&runtime, probe, last = module);
        if (elf_symbols_find(&runtime, "__cxa_get_globals").end && is_terminating(&runtime, stack))
            read_exception(report, probe, &runtime);
        elf_symbols_close(&runtime);
    }
}
