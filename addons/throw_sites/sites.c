#include "addons/throw_sites/sites.h"

#include "base/macros.h"
#include "report/addon.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#pragma weak faultline_addon_backtrace /* from whichever copy of the handler the program has */

enum { OWN_FRAME_LIMIT = 2 };

struct site {
    exception_destructor *destructor; /* the exception's own */
    void *caller;
    uint64_t number; /* counts its thread's throws; 0 if the exception was only made */
    uint32_t tid;
    uint16_t count;
    bool is_whole;
    void *pcs[OWN_FRAME_LIMIT + RELATED_FRAME_LIMIT + 1]; /* the last shows that there were more */
};

/* ---- The table ---- */

/* An exception has one bucket in each level, and takes the first free place in them. A level is
 * eight times as large as the one before, and is mapped when it is first needed. */
enum { WAYS = 4, LEVEL_COUNT = 4, FIRST_LEVEL_BITS = 6, BITS_PER_LEVEL = 3 };

struct bucket {
    void *_Atomic objects[WAYS]; /* NULL where the site is free */
    struct site sites[WAYS];
};

struct place {
    void *_Atomic *object;
    struct site *site; /* NULL if there is no such place */
};

/* The first level needs no allocation, since std::bad_alloc is thrown when there can be none. */
static struct bucket first_level[1 << FIRST_LEVEL_BITS];
static struct bucket *_Atomic levels[LEVEL_COUNT] = {first_level};

static unsigned level_bits(unsigned level)
{
    return FIRST_LEVEL_BITS + BITS_PER_LEVEL * level;
}

static struct bucket *bucket_of(const void *object, unsigned level)
{
    uint64_t hash = (uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15);
    return &levels[level][hash >> (64 - level_bits(level))];
}

static bool map_level(unsigned level)
{
    int saved_errno = errno;
    size_t size = sizeof(struct bucket) << level_bits(level);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    struct bucket *absent = NULL;
    if (pages != MAP_FAILED && !atomic_compare_exchange_strong(&levels[level], &absent, pages))
        munmap(pages, size);
    errno = saved_errno;
    return levels[level] != NULL;
}

static struct place find_place(const void *object)
{
    for (unsigned level = 0; level < LEVEL_COUNT && levels[level]; level++) {
        struct bucket *bucket = bucket_of(object, level);
        for (unsigned way = 0; way < WAYS; way++)
            if (bucket->objects[way] == object)
                return (struct place){&bucket->objects[way], &bucket->sites[way]};
    }
    return (struct place){0};
}

static struct site *claim_site(void *object)
{
    /* An object whose constructor failed in make_exception_ptr() has left its site behind. */
    struct site *abandoned = find_place(object).site;
    if (abandoned)
        return abandoned;
    for (unsigned level = 0; level < LEVEL_COUNT && (levels[level] || map_level(level)); level++) {
        struct bucket *bucket = bucket_of(object, level);
        for (unsigned way = 0; way < WAYS; way++)
            if (!bucket->objects[way] &&
                atomic_compare_exchange_strong(&bucket->objects[way], &(void *){NULL}, object))
                return &bucket->sites[way];
    }
    return NULL;
}

/* ---- Recording ---- */

static _Thread_local struct {
    uint32_t tid;
    uint64_t throw_count;
} own __attribute__((tls_model("initial-exec")));

static void forget_tid(void)
{
    own.tid = 0;
}

__attribute__((constructor(101))) static void start(void)
{
    pthread_atfork(NULL, NULL, forget_tid);
}

void throw_site_destroy(void *object)
{
    struct place place = find_place(object);
    if (!place.site)
        return;
    exception_destructor *destructor = place.site->destructor;
    atomic_store_explicit(place.object, NULL, memory_order_release);
    if (destructor)
        destructor(object);
}

exception_destructor *throw_site_record(void *object, exception_destructor *destructor,
                                        void *caller, bool is_thrown)
{
    /* A runtime's __cxa_throw() may itself call __cxa_init_primary_exception(). */
    struct site *site =
        destructor != throw_site_destroy && faultline_addon_backtrace ? claim_site(object) : NULL;
    if (!site)
        return destructor;
    if (!own.tid)
        own.tid = (uint32_t)syscall(SYS_gettid);
    site->destructor = destructor;
    site->caller = caller;
    site->number = is_thrown ? ++own.throw_count : 0;
    site->tid = own.tid;
    site->count = (uint16_t)faultline_addon_backtrace(site->pcs, COUNT(site->pcs), &site->is_whole);
    return throw_site_destroy;
}

/* ---- At the crash ---- */

/* The members that the Itanium C++ ABI puts in front of an exception's object. */
struct runtime_header {
    void *type;
    exception_destructor *destructor;
    void *unexpected_handler, *terminate_handler, *next;
    int handler_count;
};

/* Runtimes add members of their own, so the header is found by our destructor. They also clear it
 * for each new exception, so this is NULL for a later one at a recorded address. */
static const struct runtime_header *find_header(const void *object)
{
    enum { REACH = sizeof(struct _Unwind_Exception) / sizeof(void *) + 12 };
    exception_destructor *const *words = object;
    for (int i = 1; i <= REACH; i++)
        if (words[-i] == throw_site_destroy)
            return (const void *)(words - i - 1);
    return NULL;
}

/* The class is a number, except on 32-bit ARM. */
static bool is_from_libstdcxx(const void *object)
{
    const void *class = &((const struct _Unwind_Exception *)object)[-1].exception_class;
    return memcmp(class, &(uint64_t){0x474e5543432b2b00}, 8) == 0 ||
           memcmp(class, "GNUCC++", 8) == 0;
}

/* libstdc++ leaves the count of handlers at 1 when the last of them ends. */
static bool is_in_flight(const void *object, const struct site *site, uint32_t tid)
{
    const struct runtime_header *header =
        object && site->number && site->tid == tid ? find_header(object) : NULL;
    return header && is_from_libstdcxx(object) && header->handler_count <= 0;
}

/* The thread's newest exception in flight. NULL unless all of them are known. */
static const void *find_in_flight(const struct addon_exception *exception)
{
    const void *newest = NULL;
    uint64_t count = 0, highest = 0;
    for (unsigned level = 0; level < LEVEL_COUNT && levels[level]; level++) {
        for (size_t i = 0; i < (size_t)WAYS << level_bits(level); i++) {
            const void *object = levels[level][i / WAYS].objects[i % WAYS];
            const struct site *site = &levels[level][i / WAYS].sites[i % WAYS];
            if (!is_in_flight(object, site, exception->tid))
                continue;
            count++;
            newest = site->number > highest ? object : newest;
            highest = MAX(highest, site->number);
        }
    }
    return count == exception->in_flight_count ? newest : NULL;
}

static const struct site *find_site(const void *object)
{
    const struct site *site = object ? find_place(object).site : NULL;
    return site && find_header(object) ? site : NULL;
}

/* A runtime catches the exception for which it calls std::terminate(). But the code that GCC makes
 * for some noexcept functions does not, and then the caught one is older, or there is none. */
static const void *find_fatal_object(const struct addon_exception *exception)
{
    const void *caught = (const void *)exception->object;
    if (exception->in_flight_count == 0 || (caught && !is_from_libstdcxx(caught)))
        return caught;
    const void *in_flight = find_in_flight(exception);
    if (!in_flight || !exception->type)
        return in_flight;
    const struct site *site = find_site(caught);
    if (!site || exception->is_dependent) /* nothing tells which was thrown last */
        return NULL;
    return site->number > find_site(in_flight)->number ? caught : in_flight;
}

static void copy_stack(struct addon_stack *stack, const struct site *site)
{
    size_t count = MIN(site->count, COUNT(site->pcs)), first = 0;
    while (first < count && site->pcs[first] != site->caller)
        first++;
    stack->tid = site->tid;
    stack->is_whole = site->is_whole && first < count && count - first <= RELATED_FRAME_LIMIT;
    stack->count = (uint32_t)MIN(MAX(count - first, 1U), (size_t)RELATED_FRAME_LIMIT);
    stack->pcs[0] = site->caller; /* known even if the walk failed */
    for (size_t i = 1; i < stack->count; i++)
        stack->pcs[i] = site->pcs[first + i];
}

void faultline_throw_sites_recall(struct addon_exception *exception, struct addon_stack *stack)
{
    const void *object = find_fatal_object(exception);
    const struct site *site = find_site(object);
    if (!site)
        return;
    exception->object = (uintptr_t)object;
    exception->type = (uintptr_t)find_header(object)->type;
    copy_stack(stack, site);
}
