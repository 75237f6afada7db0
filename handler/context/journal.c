#include "handler/context/journal.h"

#include "base/clock.h"

#include <faultline/faultline.h>

#include <sched.h>
#include <string.h>

/* Aligned by hand: an alignment this large in the library would slow its loading. */
RARELY_TOUCHED static char storage[JOURNAL_SIZE + JOURNAL_ALIGNMENT];

struct journal *journal_of_process(void)
{
    return (struct journal *)ALIGN_UP((uintptr_t)storage, JOURNAL_ALIGNMENT);
}

static atomic_bool is_used;

bool journal_is_used(void)
{
    return is_used;
}

static struct journal *use_journal(void)
{
    if (!atomic_load_explicit(&is_used, memory_order_relaxed))
        is_used = true;
    return journal_of_process();
}

/* Copies what fits, in whole characters, and returns its size with the terminator. */
static size_t copy_cut(char *to, size_t capacity, const char *from)
{
    size_t length = strnlen(from, capacity);
    if (length == capacity)
        for (length--; length > capacity - 4 && (from[length] & 0xc0) == 0x80;)
            length--;
    memcpy(to, from, length);
    to[length] = '\0';
    return length + 1;
}

enum faultline_status faultline_annotate(const char *key, const char *value)
{
    if (!key || !key[0])
        return FAULTLINE_ERROR_ARGUMENT;
    size_t key_length = strnlen(key, ANNOTATION_KEY_SIZE);
    if (key_length == ANNOTATION_KEY_SIZE)
        return FAULTLINE_ERROR_LIMIT;
    struct table table = TABLE_IN(use_journal()->annotations);
    if (!value) {
        table_remove(table, table_key(key, key_length));
        return FAULTLINE_OK;
    }
    struct annotation annotation;
    memcpy(annotation.text, key, key_length + 1);
    size_t size = key_length + 1;
    size += copy_cut(annotation.text + size, ANNOTATION_VALUE_SIZE, value);
    return table_set(table, table_key(key, key_length), &annotation, size);
}

enum faultline_status faultline_set_fingerprint(const char *fingerprint)
{
    return faultline_annotate(REPORT_FINGERPRINT_KEY,
                              fingerprint && fingerprint[0] ? fingerprint : NULL);
}

void faultline_breadcrumb(const char *category, const char *message)
{
    struct journal *journal = use_journal();
    unsigned lane = (unsigned)sched_getcpu() % BREADCRUMB_LANES;
    unsigned index =
        atomic_fetch_add_explicit(&journal->lanes[lane].count, 1, memory_order_relaxed);
    struct breadcrumb *crumb = &journal->rings[lane][index % BREADCRUMB_LIMIT];
    atomic_store_explicit(&crumb->number, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    copy_cut(crumb->category, sizeof crumb->category, category ? category : "");
    copy_cut(crumb->message, sizeof crumb->message, message ? message : "");
    crumb->uptime = clock_read(CLOCK_BOOTTIME); /* measurably cheaper after the copies */
    atomic_store_explicit(&crumb->number, index + 1, memory_order_release);
}
