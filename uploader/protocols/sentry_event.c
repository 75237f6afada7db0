#include "uploader/protocols/sentry_event.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/utf8.h"
#include "report/bundle/names.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { TAG_KEY_LIMIT = 32, TAG_VALUE_LIMIT = 200, TEXT_LIMIT = 1024 };
enum { ANNOTATION_LIMIT = 128, BREADCRUMB_LIMIT = 100, THREAD_LIMIT = 64, FRAME_LIMIT = 128 };
enum { IMAGE_LIMIT = 1024, RELEASE_LIMIT = 200 };

/* Every function here returns NULL if memory runs out, and takes over the values it is given. */

static json_t *appended(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *string_of(const struct report *report, const char *raw)
{
    char cut[TEXT_LIMIT];
    text_print(cut, sizeof cut, "%s", raw);
    return json_string(name_valid_utf8(report->arena, cut));
}

static json_t *address_of(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static double seconds_of(uint64_t time)
{
    return (double)time / (double)SECOND;
}

static bool is_reserved_tag(const char *key)
{
    static const char *const reserved[] = {"user", "release", "dist", "filename", "function"};
    for (size_t i = 0; i < COUNT(reserved); i++)
        if (strcmp(key, reserved[i]) == 0)
            return true;
    return false;
}

static bool fits_in_tag(const char *key, const char *value)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-";
    return *key && strlen(key) <= TAG_KEY_LIMIT && !key[strspn(key, allowed)] && *value &&
           strlen(value) <= TAG_VALUE_LIMIT && !strchr(value, '\n') && !is_reserved_tag(key);
}

/* Sentry drops a tag that breaks its rules, so such annotations become "extra" data. */
static json_t *annotations_of(const struct report *report, bool tags)
{
    json_t *object = json_object();
    for (size_t i = 0; i < MIN(report->annotations.count, ANNOTATION_LIMIT); i++) {
        struct report_pair pair = report->annotations.items[i];
        if (fits_in_tag(pair.key, pair.value) == tags)
            object = with(object, name_valid_utf8(report->arena, pair.key),
                          string_of(report, pair.value));
    }
    return object;
}

/* Sentry counts the users that an issue affects by this id. */
static json_t *with_user(json_t *event, const struct report *report)
{
    for (size_t i = 0; i < report->annotations.count; i++) {
        struct report_pair pair = report->annotations.items[i];
        if (strcmp(pair.key, "user") == 0 && *pair.value)
            return with(event, "user", json_pack("{so}", "id", string_of(report, pair.value)));
    }
    return event;
}

static json_t *breadcrumbs_of(const struct report *report)
{
    json_t *values = json_array();
    size_t count = report->breadcrumb_count;
    for (size_t i = count - MIN(count, BREADCRUMB_LIMIT); i < count; i++) {
        const struct report_breadcrumb *crumb = &report->breadcrumbs[i];
        values = appended(values, json_pack("{sf so so}", "timestamp", seconds_of(crumb->time),
                                            "category", string_of(report, crumb->category),
                                            "message", string_of(report, crumb->message)));
    }
    return json_pack("{so}", "values", values);
}

/* Sentry lists the outermost frame first. */
static json_t *stacktrace_of(const struct stack *stack)
{
    json_t *frames = json_array();
    for (uint32_t i = MIN(stack->count, FRAME_LIMIT); i-- > 0;) {
        const struct frame *frame = &stack->frames[i];
        const char *trust = frame->trust == TRUST_CONTEXT         ? "context"
                            : frame->trust == TRUST_FRAME_POINTER ? "fp"
                            : frame->trust >= TRUST_TROLL_VALID   ? "scan"
                                                                  : "cfi";
        frames = appended(frames, json_pack("{so ss}", "instruction_addr", address_of(frame->pc),
                                            "trust", trust));
    }
    return json_pack("{so}", "frames", frames);
}

/* Sentry has no place for these but among the threads, whose ids must differ. */
static json_t *related_stacks_of(const struct report *report)
{
    enum { ABOVE_EVERY_TID = 1000000000 };
    json_t *values = json_array();
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++) {
        const struct report_thread *related = report->related[role];
        if (!related)
            continue;
        json_t *name = json_sprintf("%s by thread %" PRIu32, report_role_name(role), related->tid);
        values = appended(values, json_pack("{si so sb so}", "id", ABOVE_EVERY_TID + (int)role,
                                            "name", name, "crashed", false, "stacktrace",
                                            stacktrace_of(&related->stack)));
    }
    return values;
}

static json_t *threads_of(const struct report *report)
{
    json_t *values = related_stacks_of(report);
    for (size_t i = 0; i < report->thread_count; i++) {
        const struct report_thread *thread = &report->threads[i];
        bool crashed = report->crashed_thread && thread == report->crashed_thread;
        if (i >= THREAD_LIMIT && !crashed)
            continue;
        json_t *value = json_pack("{sI so sb}", "id", (json_int_t)thread->tid, "name",
                                  string_of(report, thread->name), "crashed", crashed);
        if (thread->stack.count > 0)
            value = with(value, "stacktrace", stacktrace_of(&thread->stack));
        values = appended(values, value);
    }
    return json_pack("{so}", "values", values);
}

/* The first 16 bytes of the build id, read as a GUID in the CPU's byte order. */
static json_t *debug_id_of(const struct report *report, const struct report_module *module)
{
    static const uint8_t swapped[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char id[40];
    struct text text = TEXT_IN(id);
    for (uint8_t i = 0; i < 16; i++) {
        uint8_t from = report->cpu && report->cpu->big_endian ? i : swapped[i];
        text_format(&text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                    from < module->build_id_size ? module->build_id[from] : 0);
    }
    return json_string(id);
}

static json_t *images_of(const struct report *report)
{
    json_t *images = json_array();
    for (size_t i = 0; i < MIN(report->module_count, IMAGE_LIMIT); i++) {
        const struct report_module *module = &report->modules[i];
        char code_id[2 * REPORT_BUILD_ID_LIMIT + 1];
        struct text text = TEXT_IN(code_id);
        text_append_hex(&text, module->build_id, module->build_id_size);
        images = appended(images, json_pack("{ss so ss so so sI}", "type", "elf", "code_file",
                                            string_of(report, module->path), "code_id", code_id,
                                            "debug_id", debug_id_of(report, module), "image_addr",
                                            address_of(module->range.start), "image_size",
                                            (json_int_t)range_size(module->range)));
    }
    return json_pack("{so}", "images", images);
}

/* The process went on running after a requested report, and after a hang. */
static bool is_fatal(const struct report *report)
{
    return report->kind != REPORT_REQUESTED && report->kind != REPORT_HANG &&
           !report->heap_error.went_on;
}

static json_t *exception_of(const struct report *report)
{
    const char *signal = report_signal_name(report->signal.number);
    json_t *value =
        json_pack("{ss s{ss sb sb}}", "type", signal ? signal : report_kind_name(report->kind),
                  "mechanism", "type", signal ? "signalhandler" : "generic", "synthetic",
                  signal != NULL, "handled", !is_fatal(report));
    const struct report_thread *thread = report->crashed_thread;
    if (thread)
        value = with(value, "thread_id", json_integer(thread->tid));
    enum related_role blamed = report_blamed_role(report);
    if (blamed != RELATED_ROLE_COUNT) /* Sentry groups by this stack */
        thread = report->related[blamed];
    if (thread && thread->stack.count > 0)
        value = with(value, "stacktrace", stacktrace_of(&thread->stack));
    return json_pack("{s[o]}", "values", value);
}

static json_t *with_message(json_t *event, const struct report *report)
{
    const char *message = *report->exception_what  ? report->exception_what
                          : *report->abort_message ? report->abort_message
                                                   : report->reason;
    return *message
               ? with(event, "logentry", json_pack("{so}", "formatted", string_of(report, message)))
               : event;
}

/* PRODUCT@VERSION. Sentry drops a release that is too long, or has a slash, a backslash or a
 * control character. Everything else stays, so that it matches the name given to sentry-cli. */
static json_t *release_of(const struct report *report)
{
    char release[RELEASE_LIMIT + 1], raw[TEXT_LIMIT];
    struct text text = TEXT_IN(release);
    text_print(raw, sizeof raw, "%s@%s", report->product, report->version);
    size_t size;
    for (const char *at = raw; *at; at += size) {
        uint32_t code = utf8_decode(at, strnlen(at, 4), &size);
        if (text.length + size > RELEASE_LIMIT)
            break;
        bool is_allowed = code != UTF8_INVALID && code >= ' ' && !strchr("/\\\x7f", *at);
        text_append(&text, is_allowed ? at : "_", is_allowed ? size : 1);
    }
    return json_string(release);
}

/* json_dumps() leaves out a key, and succeeds, if it runs out of memory just there. */
static char *serialize(const json_t *event)
{
    size_t size = json_dumpb(event, NULL, 0, JSON_COMPACT);
    char *json = size > 0 ? calloc(size + 1, 1) : NULL;
    if (json && json_dumpb(event, json, size, JSON_COMPACT) == size)
        return json;
    free(json);
    return NULL;
}

char *sentry_event_write(const struct report *report, bool with_stacks)
{
    json_t *event = json_pack("{ss sf ss ss s{ss ss} s{s{so}}}", "event_id", report->id,
                              "timestamp", seconds_of(report->time), "platform", "native", "level",
                              is_fatal(report) ? "fatal" : "error", "sdk", "name", "faultline",
                              "version", FAULTLINE_VERSION, "contexts", "app", "app_name",
                              string_of(report, report->product));
    event = with_user(with_message(event, report), report);
    if (*report->version)
        event = with(event, "release", release_of(report));
    event = with(event, "tags", annotations_of(report, true));
    event = with(event, "extra", annotations_of(report, false));
    const char *fingerprint = report_fingerprint(report);
    if (fingerprint)
        event = with(event, "fingerprint", json_pack("[o]", string_of(report, fingerprint)));
    event = with(event, "breadcrumbs", breadcrumbs_of(report));
    if (with_stacks) {
        event = with(event, "exception", exception_of(report));
        event = with(event, "threads", threads_of(report));
        event = with(event, "debug_meta", images_of(report));
    }
    char *json = serialize(event);
    json_decref(event);
    return json;
}
