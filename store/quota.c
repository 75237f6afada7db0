#include "store/quota.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/sort.h"
#include "report/summary.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* One line of these four, in fixed-width hex, so that one write replaces it. */
enum { LEDGER_REPORTS, LEDGER_BYTES, LEDGER_DROPPED, LEDGER_CRASH_MARK, LEDGER_FIELDS };

struct ledger {
    int fd;
    bool valid;
    uint64_t fields[LEDGER_FIELDS];
};

static void ledger_read(struct ledger *ledger)
{
    char line[LEDGER_FIELDS * 17];
    ledger->valid = pread(ledger->fd, line, sizeof line, 0) == sizeof line;
    const char *at = line;
    for (unsigned i = 0; ledger->valid && i < LEDGER_FIELDS; i++, at++)
        ledger->valid = text_parse_number(&at, line + sizeof line, 16, &ledger->fields[i]);
}

static bool ledger_open(struct ledger *ledger, const struct store_folder *folder, int flags)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%s/ledger", folder->path);
    *ledger =
        (struct ledger){store_folder_open_file(folder, path, flags | O_NOFOLLOW | O_NONBLOCK)};
    return ledger->fd >= 0;
}

/* The holder may be a stopped process, so nothing here depends on having the lock: without it the
 * counts are only less exact. The pauses grow, or a crowd of waiters would starve the holder. */
static void ledger_lock_and_read(struct ledger *ledger, uint64_t patience)
{
    for (uint64_t pause = 200 * MICROSECOND;
         flock(ledger->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && pause < patience / 2;
         pause *= 2)
        nanosleep(&(struct timespec){.tv_nsec = (long)pause}, NULL);
    ledger_read(ledger);
}

static bool ledger_write(const struct ledger *ledger)
{
    char bytes[LEDGER_FIELDS * 17 + 1];
    struct text line = TEXT_IN(bytes);
    for (unsigned i = 0; i < LEDGER_FIELDS; i++)
        text_format(&line, "%016llx%c", (unsigned long long)ledger->fields[i],
                    i + 1 < LEDGER_FIELDS ? ' ' : '\n');
    return pwrite(ledger->fd, line.bytes, line.length, 0) == (ssize_t)line.length;
}

/* The order in which reports go. */
enum priority {
    PRIORITY_SENT,
    PRIORITY_REPEAT,
    PRIORITY_NEW_REPEAT,
    PRIORITY_NO_CRASH,
    PRIORITY_ONLY_COPY,
    PRIORITY_NEW
};

struct candidate {
    const struct store_entry *entry;
    enum priority priority;
    uint64_t repeat_key, time, size;
};

/* All that tells apart crashes that were not walked. */
static uint64_t key_of_top(const struct report_summary *summary)
{
    uint64_t facts[] = {(uint64_t)summary->signal.number,
                        summary->top_module[0] ? summary->top_offset : 0};
    return text_hash(text_hash(TEXT_HASH_START, facts, sizeof facts), summary->top_module,
                     strlen(summary->top_module));
}

/* Fails if another process has removed the report meanwhile, or is still walking its stacks: that
 * one will count it, and until then it cannot be told from another crash at the same instruction.
 */
static bool assess(const struct store_folder *folder, const struct store_entry *entry,
                   struct candidate *candidate)
{
    *candidate = (struct candidate){entry, PRIORITY_ONLY_COPY,
                                    text_hash(TEXT_HASH_START, entry->id, strlen(entry->id))};
    struct report_summary summary;
    struct stat status;
    int fd = store_folder_open_file(folder, entry->path, O_RDONLY | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT)
        return false;
    if (fd >= 0 && fstat(fd, &status) == 0)
        candidate->size = (uint64_t)status.st_size;
    bool is_unfinished = false;
    if (fd >= 0 && report_summary_read(fd, &summary)) {
        is_unfinished =
            summary.repeat_key == 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        candidate->repeat_key = summary.repeat_key ? summary.repeat_key : key_of_top(&summary);
        candidate->time = summary.time;
        candidate->priority = summary.kind == REPORT_CRASH ? PRIORITY_ONLY_COPY : PRIORITY_NO_CRASH;
    }
    if (fd >= 0)
        close(fd);
    if (entry->state == STORE_SENT)
        candidate->priority = PRIORITY_SENT;
    return !is_unfinished;
}

static int by_priority_and_age(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    return first->priority != second->priority ? SORT_ORDER(first->priority, second->priority)
                                               : SORT_ORDER(first->time, second->time);
}

static int by_repeat_key(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    return first->repeat_key != second->repeat_key
               ? SORT_ORDER(first->repeat_key, second->repeat_key)
               : by_priority_and_age(a, b);
}

/* Processes that prune at once must agree on which copy stays, so being one's own does not make a
 * report the newest. */
static void rank(struct candidate *candidates, size_t count, const char *new_id)
{
    sort_in_place(candidates, count, sizeof *candidates, by_repeat_key);
    for (size_t i = 0; i < count; i++) {
        bool is_repeat = i + 1 < count && candidates[i].repeat_key == candidates[i + 1].repeat_key;
        if (strcmp(candidates[i].entry->id, new_id) == 0)
            candidates[i].priority = is_repeat ? PRIORITY_NEW_REPEAT : PRIORITY_NEW;
        else if (is_repeat && candidates[i].priority != PRIORITY_SENT)
            candidates[i].priority = PRIORITY_REPEAT;
    }
    sort_in_place(candidates, count, sizeof *candidates, by_priority_and_age);
}

static bool exceeds(const struct ledger *ledger, struct quota quota)
{
    return ledger->fields[LEDGER_REPORTS] > quota.reports ||
           ledger->fields[LEDGER_BYTES] > quota.bytes;
}

/* Returns how many it removed. */
static uint64_t drop_until_within(struct ledger *ledger, const struct store_folder *folder,
                                  struct quota quota, const struct candidate *candidates,
                                  size_t count)
{
    /* Expendable reports go until there is room to spare, so that few crashes pay for a scan. */
    struct quota roomy = {quota.reports - quota.reports / 10, quota.bytes - quota.bytes / 10};
    uint64_t dropped = 0;
    for (size_t i = 0; i < count && candidates[i].priority != PRIORITY_NEW; i++) {
        if (!exceeds(ledger, candidates[i].priority <= PRIORITY_REPEAT ? roomy : quota))
            break;
        dropped += store_folder_remove(folder, candidates[i].entry->path, NULL);
        ledger->fields[LEDGER_REPORTS]--;
        ledger->fields[LEDGER_BYTES] -= candidates[i].size;
    }
    return dropped;
}

/* Returns NULL if the folder cannot be listed. */
static struct candidate *list_candidates(const struct store_folder *folder, struct arena *arena,
                                         size_t *count)
{
    /* Borrows the report's arena, which has memory set aside. */
    struct store_scan scan = {.arena = *arena};
    scan.arena.exhausted = false;
    struct candidate *candidates = NULL;
    if (store_scan_folder(folder, &scan, NULL, NULL))
        candidates = ARENA_ARRAY(&scan.arena, struct candidate, scan.count);
    *arena = scan.arena;
    *count = 0;
    for (size_t i = 0; candidates && i < scan.count; i++)
        *count += assess(folder, &scan.entries[i], &candidates[*count]);
    return candidates;
}

static void recount(struct ledger *ledger, const struct store_folder *folder, struct quota quota,
                    const struct report *report)
{
    size_t count;
    struct candidate *candidates = list_candidates(folder, report->arena, &count);
    if (!candidates)
        return;
    ledger->fields[LEDGER_BYTES] = 0;
    for (size_t i = 0; i < count; i++)
        ledger->fields[LEDGER_BYTES] += candidates[i].size;
    ledger->fields[LEDGER_REPORTS] = count;
    uint64_t dropped = 0;
    if (exceeds(ledger, quota)) {
        rank(candidates, count, report->id);
        dropped = drop_until_within(ledger, folder, quota, candidates, count);
    }
    struct ledger latest = {ledger->fd};
    ledger_read(&latest);
    ledger->fields[LEDGER_DROPPED] = latest.fields[LEDGER_DROPPED] + dropped;
}

void quota_add(const struct store_folder *folder, struct quota quota, const struct report *report,
               uint64_t size)
{
    struct ledger ledger;
    if (ledger_open(&ledger, folder, O_RDWR | O_CREAT))
        ledger_lock_and_read(&ledger, 250 * MILLISECOND);
    ledger.fields[LEDGER_REPORTS]++;
    ledger.fields[LEDGER_BYTES] += size;
    ledger.fields[LEDGER_CRASH_MARK] |= !report_process_goes_on(report);
    if (!ledger.valid || exceeds(&ledger, quota))
        recount(&ledger, folder, quota, report);
    if (ledger.fd >= 0) {
        ledger_write(&ledger);
        close(ledger.fd);
    }
}

uint64_t quota_room(const struct store_folder *folder, struct quota quota,
                    const struct report *report, uint64_t size)
{
    struct ledger ledger;
    if (ledger_open(&ledger, folder, O_RDONLY)) {
        ledger_read(&ledger);
        close(ledger.fd);
    }
    if (ledger.valid && ledger.fields[LEDGER_BYTES] + size <= quota.bytes)
        return size;
    size_t count;
    struct candidate *candidates = list_candidates(folder, report->arena, &count);
    rank(candidates, count, report->id);
    uint64_t room = quota.bytes;
    for (size_t i = 0; i < count; i++)
        if (candidates[i].priority == PRIORITY_ONLY_COPY)
            room -= MIN(room, candidates[i].size);
    return MIN(room, size);
}

bool quota_take_crash_mark(const char *folder)
{
    struct ledger ledger;
    if (!ledger_open(&ledger, STORE_FOLDER_BY_PATH(folder), O_RDWR))
        return false;
    ledger_read(&ledger);
    bool marked = ledger.valid && ledger.fields[LEDGER_CRASH_MARK];
    if (marked) {
        ledger_lock_and_read(&ledger, 10 * MILLISECOND);
        ledger.fields[LEDGER_CRASH_MARK] = 0;
        ledger_write(&ledger);
    }
    close(ledger.fd);
    return marked;
}

uint64_t quota_dropped(const char *folder)
{
    struct ledger ledger;
    if (!ledger_open(&ledger, STORE_FOLDER_BY_PATH(folder), O_RDONLY))
        return 0;
    ledger_read(&ledger);
    close(ledger.fd);
    return ledger.valid ? ledger.fields[LEDGER_DROPPED] : 0;
}
