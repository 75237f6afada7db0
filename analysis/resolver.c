#include "analysis/resolver.h"

#include "analysis/variables/inspect.h"
#include "analysis/walk/stored_module.h"
#include "base/macros.h"
#include "base/printable.h"
#include "base/sort.h"

#include <stdlib.h>

static struct symbols *open_symbols(const struct report *report,
                                    const struct analysis_options *options,
                                    struct faultline_error *error)
{
    if (options->session && *options->session)
        return *options->session;
    struct symbols_search search = {
        .paths = options->symbol_paths,
        .build_id_folder = options->build_id_folder,
        .descriptors = options->descriptors,
        .descriptor_count = options->descriptor_count,
        .sysroot = options->sysroot,
        .crash_time = report->is_foreign ? 0 : report->time,
        .trust_paths = !options->untrusted,
        .use_cache = !options->untrusted || options->session,
        .use_debuginfod = options->debuginfod,
        .show_progress = options->debuginfod && !options->untrusted,
    };
    while (search.paths && search.paths[search.path_count])
        search.path_count++;
    struct symbols *symbols = symbols_open(&search, error);
    if (options->session)
        *options->session = symbols;
    return symbols;
}

/* A core holds the vDSO, which may be that of another kernel than this one. */
static void offer_images(const struct report *report, struct symbols *symbols)
{
    for (size_t i = 0; i < report->module_count; i++) {
        const struct report_module *module = &report->modules[i];
        const struct report_memory *memory =
            range_find(report->memory, report->memory_count, sizeof *memory, module->range.start);
        struct symbols_module *files =
            memory && module->path[0] != '/' && memory->range.start == module->range.start
                ? stored_module_files(symbols, module)
                : NULL;
        if (files)
            symbols_offer_image(files, memory->bytes, (size_t)MIN(range_size(memory->range), MIB));
    }
}

struct resolver *resolver_open(struct report *report, const struct analysis_options *options,
                               struct faultline_error *error)
{
    struct resolver *resolver = ARENA_ARRAY(report->arena, struct resolver, 1);
    struct resolver_module *modules =
        ARENA_ARRAY(report->arena, struct resolver_module, report->module_count + 1);
    bool *walked_again = ARENA_ARRAY(report->arena, bool, report->thread_count + 1);
    if (!resolver || !modules || !walked_again) {
        error_out_of_memory(error);
        return NULL;
    }
    *resolver = (struct resolver){report, options, open_symbols(report, options, error), modules,
                                  .walked_again = walked_again};
    if (resolver->symbols)
        offer_images(report, resolver->symbols);
    return resolver->symbols ? resolver : NULL;
}

void resolver_close(struct resolver *resolver)
{
    inspector_close(resolver->inspector);
    if (!resolver->options->session)
        symbols_close(resolver->symbols);
}

struct location *resolver_find(const struct resolver *resolver, uint64_t address)
{
    size_t index = range_search(resolver->locations, resolver->location_count,
                                sizeof(struct location), address);
    bool found =
        index < resolver->location_count && resolver->locations[index].range.start == address;
    return found ? &resolver->locations[index] : NULL;
}

static unsigned location_detail(const struct location *location)
{
    if (location->position_count == 0)
        return 0;
    const struct source_position *first = location->positions;
    return (first->line ? 2U : 0) + (first->function ? 1U : 0) + (unsigned)location->position_count;
}

/* A location from the companion is replaced only by a more detailed one. If the report is
 * untrusted, then so is its companion, and an equally good answer replaces it too. So it
 * does in a companion of the first release, whose short names are guesses. */
static bool update_location(struct resolver *resolver, struct location *location,
                            const struct symbols_query *query, bool is_unverified)
{
    if (query->frame_count == 0)
        return true;
    struct arena *arena = resolver->report->arena;
    struct location found = {location->range,
                             ARENA_ARRAY(arena, struct source_position, query->frame_count),
                             query->frame_count, location->in_use};
    if (!found.positions)
        return false;
    for (size_t i = 0; i < found.position_count; i++) {
        const struct symbols_frame *frame = &query->frames[i];
        found.positions[i] = (struct source_position){
            printable_copy(arena, frame->function), printable_copy(arena, frame->file), frame->line,
            printable_copy(arena, frame->short_name), frame->caveats};
        found.positions[i].caveats.is_unverified = is_unverified;
    }
    unsigned detail = location_detail(&found), old_detail = location_detail(location);
    if (detail > old_detail || (detail == old_detail && resolver->resolved_stamp == 0) ||
        (resolver->options->untrusted && (detail == old_detail || found.positions->line))) {
        *location = found;
        resolver->has_new_results = true;
    }
    return true;
}

static void note_status(struct resolver *resolver, const struct report_module *module,
                        struct symbols_status status)
{
    struct resolver_module *state = &resolver->modules[module - resolver->report->modules];
    if (state->is_complete)
        return;
    state->problem = printable_copy(resolver->report->arena, status.problem);
    state->is_complete = status.level == SYMBOLS_LINES && !status.problem;
}

static bool look_up_in_module(struct resolver *resolver, const struct report_module *module,
                              struct symbols_query *queries, size_t count)
{
    struct symbols_module *files = stored_module_files(resolver->symbols, module);
    if (!files || !symbols_look_up(files, queries, count))
        return false;
    struct symbols_status status = symbols_module_status(files);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = module->range.start + queries[i].offset;
        if (!update_location(resolver, resolver_find(resolver, address), &queries[i],
                             status.is_unverified))
            return false;
    }
    note_status(resolver, module, status);
    return true;
}

void resolver_check_files(struct resolver *resolver, const struct analysis_thread *thread)
{
    struct report *report = resolver->report;
    for (size_t i = 0; i < thread->frame_count; i++) {
        const struct report_module *module = thread->frames[i].module;
        if (!module || resolver->modules[module - report->modules].problem)
            continue;
        struct symbols_module *files = stored_module_files(resolver->symbols, module);
        if (files)
            resolver->modules[module - report->modules].problem =
                printable_copy(report->arena, symbols_module_status(files).problem);
    }
}

/* Without a build id, nothing shows that today's file is the one that crashed, unless the user
 * says so. */
static bool needs_look_up(const struct resolver *resolver, const struct report_module *module,
                          uint64_t address)
{
    if (!resolver_find(resolver, address))
        return true;
    return !resolver->modules[module - resolver->report->modules].was_complete &&
           (module->build_id_size > 0 || analysis_options_name_files(resolver->options));
}

static int compare_addresses(const void *a, const void *b)
{
    return SORT_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Fills `addresses` with those that need looking up, in order and once each. */
static size_t gather_addresses(const struct resolver *resolver, const struct report_thread *threads,
                               size_t thread_count, uint64_t *addresses)
{
    size_t count = 0, distinct = 0;
    for (size_t t = 0; t < thread_count; t++) {
        for (size_t i = 0; i < threads[t].stack.count; i++) {
            uint64_t address = frame_lookup_address(&threads[t].stack.frames[i]);
            const struct report_module *module = report_find_module(resolver->report, address);
            if (module && needs_look_up(resolver, module, address))
                addresses[count++] = address;
        }
    }
    qsort(addresses, count, sizeof *addresses, compare_addresses);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || addresses[i] != addresses[i - 1])
            addresses[distinct++] = addresses[i];
    }
    return distinct;
}

static bool add_locations(struct resolver *resolver, const uint64_t *addresses, size_t count)
{
    size_t known = resolver->location_count;
    for (size_t i = 0; i < count; i++) {
        if (range_find(resolver->locations, known, sizeof(struct location), addresses[i]))
            continue;
        struct location *location =
            ARENA_APPEND(resolver->report->arena, resolver->locations, resolver->location_count);
        if (!location)
            return false;
        location->range = (struct range){addresses[i], addresses[i] + 1};
    }
    if (resolver->location_count > known)
        qsort(resolver->locations, resolver->location_count, sizeof(struct location),
              range_compare);
    return true;
}

static bool look_up_addresses(struct resolver *resolver, const uint64_t *addresses, size_t count)
{
    struct symbols_query *queries =
        ARENA_ARRAY(resolver->report->arena, struct symbols_query, count + 1);
    if (!queries || !add_locations(resolver, addresses, count))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct report_module *module = report_find_module(resolver->report, addresses[first]);
        for (; end < count && range_contains(module->range, addresses[end]); end++)
            queries[end].offset = addresses[end] - module->range.start;
        if (!look_up_in_module(resolver, module, queries + first, end - first))
            return false;
    }
    return true;
}

bool resolver_look_up(struct resolver *resolver, const struct report_thread *threads, size_t count)
{
    size_t frame_count = 0;
    for (size_t t = 0; t < count; t++)
        frame_count += threads[t].stack.count;
    uint64_t *addresses = calloc(frame_count + 1, sizeof *addresses);
    bool done =
        addresses && look_up_addresses(resolver, addresses,
                                       gather_addresses(resolver, threads, count, addresses));
    free(addresses);
    return done;
}
