#include "addons/heap_guard/slots.h"

#include "addons/heap_guard/hot.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* It makes a pointer invalid, and is neither text nor a small number. */
enum { PADDING_BYTE = 0xab };

/* Each class has a sixteenth of the slots of the one before, so all can hold the same memory. */
static struct size_class {
    size_t capacity; /* of a slot */
    size_t count, stride;
    char *start;
    struct slot *slots;
    _Atomic size_t cursor; /* goes round the slots, and is also the clock of `freed_at` */
    _Atomic size_t taken;
} classes[] = {{4 * KIB}, {64 * KIB}, {MIB}};

HOT_DATA struct slots_span slots_span;
static size_t page_size, guard_size;

struct pages {
    char *start, *end;
};

static bool protect(struct pages pages, int protection)
{
    return mprotect(pages.start, (size_t)(pages.end - pages.start), protection) == 0;
}

/* Returns the size of all classes. */
static size_t size_classes(size_t count, size_t *total_count)
{
    size_t size = 0;
    for (struct size_class *class = classes; class < classes + COUNT(classes); class ++) {
        class->capacity = ALIGN_UP(class->capacity, page_size);
        class->stride = class->capacity + 2 * guard_size;
        class->count = count;
        *total_count += count;
        size += count * class->stride;
        count /= 16;
    }
    return size;
}

bool slots_create(size_t slot_count)
{
    page_size = (size_t)getpagesize();
    guard_size = ALIGN_UP(GUARD_SIZE, page_size);
    size_t total_count = 0, size = size_classes(slot_count, &total_count);
    size_t table_size = ALIGN_UP(total_count * sizeof(struct slot), page_size);
    /* A page that has been written is accounted for, and the guards are not. So the kernel does not
     * merge a freed slot with its guards, which it would have to split again at the next use. */
    char *start = mmap(NULL, table_size + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    if (!protect((struct pages){start, start + table_size}, PROT_READ | PROT_WRITE)) {
        munmap(start, table_size + size);
        return false;
    }
    struct slot *slots = (struct slot *)start;
    start += table_size;
    for (struct size_class *class = classes; class < classes + COUNT(classes); class ++) {
        class->slots = slots;
        class->start = start;
        slots += class->count;
        start += class->count * class->stride;
    }
    slots_span.start = (uintptr_t)classes->start;
    slots_span.size = size;
    return true;
}

struct slot *slots_find(const void *address)
{
    const struct size_class *class = classes + COUNT(classes) - 1;
    while ((const char *)address < class->start)
        class --;
    return &class->slots[(size_t)((const char *)address - class->start) / class->stride];
}

static struct size_class *class_of(const struct slot *slot)
{
    struct size_class *class = classes + COUNT(classes) - 1;
    while (slot < class->slots)
        class --;
    return class;
}

/* With its guards. */
static struct pages slot_pages(const struct slot *slot)
{
    const struct size_class *class = class_of(slot);
    char *start = class->start + (size_t)(slot - class->slots) * class->stride;
    return (struct pages){start, start + class->stride};
}

static struct pages pages_around(const char *start, size_t size)
{
    return (struct pages){(char *)ALIGN_DOWN((uintptr_t)start, page_size),
                          (char *)ALIGN_UP((uintptr_t)start + size, page_size)};
}

static bool try_take(struct size_class *class, struct slot *slot, size_t now)
{
    enum slot_state state = slot->state;
    bool has_rested = state == SLOT_FREED && now - slot->freed_at >= class->count / 2;
    return (state == SLOT_UNUSED || has_rested) &&
           atomic_compare_exchange_strong(&slot->state, &state, SLOT_BUSY);
}

/* A sixteenth of the slots is always left free. That keeps the search short, and a freed block out
 * of use for a while. */
static struct slot *acquire_in(struct size_class *class)
{
    for (size_t i = 0; i < 2 * class->count; i++) {
        if (class->taken >= class->count - class->count / 16)
            break;
        size_t now = class->cursor++;
        struct slot *slot = &class->slots[now % class->count];
        if (try_take(class, slot, now)) {
            class->taken++;
            return slot;
        }
    }
    return NULL;
}

struct slot *slots_acquire(size_t size, size_t alignment)
{
    for (size_t i = 0; i < COUNT(classes) && alignment <= page_size; i++)
        if (size <= classes[i].capacity)
            return acquire_in(&classes[i]);
    return NULL;
}

static void give_back(struct slot *slot, enum slot_state state)
{
    struct size_class *class = class_of(slot);
    slot->freed_at = class->cursor;
    class->taken--;
    slot->state = state;
}

/* What bad accesses have opened may include guards. Mapping it anew frees their pages. */
static bool reset(struct slot *slot)
{
    struct pages pages = slot_pages(slot);
    slot->was_opened = mmap(pages.start, (size_t)(pages.end - pages.start), PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED;
    return !slot->was_opened;
}

bool slot_place(struct slot *slot, size_t size, size_t alignment, bool at_start)
{
    struct pages whole = slot_pages(slot);
    uintptr_t last_fit = ALIGN_DOWN((uintptr_t)whole.end - guard_size - size, alignment);
    slot->block = at_start ? whole.start + guard_size : (char *)last_fit;
    slot->size = size;
    struct pages pages = pages_around(slot->block, size);
    if ((slot->was_opened && !reset(slot)) || !protect(pages, PROT_READ | PROT_WRITE)) {
        give_back(slot, SLOT_UNUSED);
        return false;
    }
    memset(pages.start, PADDING_BYTE, (size_t)(slot->block - pages.start));
    memset(slot->block + size, PADDING_BYTE, (size_t)(pages.end - slot->block) - size);
    return true;
}

void slot_release(struct slot *slot)
{
    struct pages pages =
        slot->was_opened ? slot_pages(slot) : pages_around(slot->block, slot->size);
    if (!protect(pages, PROT_NONE))
        slot->was_opened = true;
    give_back(slot, SLOT_FREED);
}

static bool is_padding(const char *start, const char *end)
{
    return start == end || ((unsigned char)*start == PADDING_BYTE &&
                            memcmp(start, start + 1, (size_t)(end - start) - 1) == 0);
}

const char *slot_find_damage(const struct slot *slot)
{
    struct pages pages = pages_around(slot->block, slot->size);
    const char *after = slot->block + slot->size;
    if (!is_padding(after, pages.end)) {
        while (after < pages.end - 1 && (unsigned char)*after == PADDING_BYTE)
            after++;
        return after;
    }
    if (is_padding(pages.start, slot->block))
        return NULL;
    const char *before = slot->block - 1;
    while (before > pages.start && (unsigned char)*before == PADDING_BYTE)
        before--;
    return before;
}

bool slot_is_in_block_pages(const struct slot *slot, const char *address)
{
    struct pages pages = pages_around(slot->block, slot->size);
    return address >= pages.start && address < pages.end;
}

bool slot_open(struct slot *slot, const char *address)
{
    bool is_in_block = slot->state == SLOT_FREED && slot_is_in_block_pages(slot, address);
    slot->was_opened = true;
    return protect(is_in_block ? pages_around(slot->block, slot->size) : pages_around(address, 1),
                   PROT_READ | PROT_WRITE);
}
