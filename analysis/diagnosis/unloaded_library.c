/* Faults at an address that belonged to a library until dlclose(). */
#include "analysis/diagnosis/rules.h"

#include "base/macros.h"
#include "base/text.h"

#include <inttypes.h>

#define LIBRARY_REACH (64 * MIB) /* how near its neighbours the loader puts a library */

static const struct report_unloaded_module *find_unloaded(const struct report *report,
                                                          uint64_t address)
{
    for (size_t i = 0; i < report->unloaded_module_count; i++) {
        if (range_contains(report->unloaded_modules[i].range, address))
            return &report->unloaded_modules[i];
    }
    return NULL;
}

static bool is_among_libraries(const struct report *report, uint64_t address)
{
    size_t i =
        range_search(report->modules, report->module_count, sizeof *report->modules, address);
    const struct report_module *above = i < report->module_count ? &report->modules[i] : NULL;
    return above && !above->is_executable && above->range.start - address < LIBRARY_REACH;
}

bool diagnose_unloaded_library(const struct diagnosis_context *context)
{
    const struct report *report = context->report;
    uint64_t address = context->signal->address;
    bool is_call = context_jumped_outside_code(context);
    const struct report_mapping *mapping = report_find_mapping(report, address);
    /* The memory may have a new use by now. That explains a bad access, but not a call. */
    if (context->frames_only || (mapping && !is_call))
        return false;
    const struct report_unloaded_module *library = find_unloaded(report, address);
    if (!library) {
        if (is_call && !mapping && is_among_libraries(report, address))
            add_evidence(context, "The address is in a gap among the shared libraries, so it may "
                                  "belong to one that was unloaded.");
        return false;
    }
    const char *name = text_base_name(library->path);
    add_evidence(context, "The address was %s+0x%" PRIx64 " until dlclose() removed it.",
                 library->path, address - library->range.start);
    return set_cause(context, is_call ? "bad-call" : "unmapped-address",
                     "%s %s, a library that was unloaded (address 0x%" PRIx64 ")",
                     is_call ? "call or return into" : "access to data of", name, address);
}
