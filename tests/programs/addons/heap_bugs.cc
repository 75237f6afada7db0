// Misuses of the heap that a guard page can catch. The argument names one. Comments mark the lines
// that allocate the block, free it and are at fault.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <map>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

struct Node {
    Node *next = nullptr;
    long value = 0;
};

struct alignas(128) Wide {
    char bytes[256];
};

struct Shape {
    virtual ~Shape() = default;
    virtual int area()
    {
        return 4;
    }
};

static volatile long sink;
static char scratch[256];

// Keeps the compiler from seeing the bug, and from moving code to another line.
template <typename T> __attribute__((noinline)) static T *hide(T *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

static size_t unknown(size_t number)
{
    return (size_t)hide((char *)number);
}

struct Bug {
    const char *name;
    void (*run)();
    const Bug *next;
};
static const Bug *bugs;

#define BUG(name, kind)                                                                            \
    static void name();                                                                            \
    static const Bug bug_##name = {#name, name, std::exchange(bugs, &bug_##name)};                 \
    static void name()

BUG(read_freed, "use-after-free")
{
    char *block = hide((char *)malloc(24)); // allocated
    free(hide(block));                      // freed
    sink = block[5];                        // fault
}

BUG(write_freed, "use-after-free")
{
    char *block = hide((char *)malloc(24)); // allocated
    free(hide(block));                      // freed
    hide(block)[23] = 1;                    // fault
}

BUG(freed_calloc, "use-after-free")
{
    int *block = hide((int *)calloc(10, sizeof(int))); // allocated
    free(hide(block));                                 // freed
    sink = block[9];                                   // fault
}

BUG(freed_strdup, "use-after-free")
{
    char *block = hide(strdup(hide("a name"))); // allocated
    free(hide(block));                          // freed
    sink = (long)strlen(block);                 // fault
}

BUG(freed_aligned, "use-after-free")
{
    char *block = hide((char *)aligned_alloc(256, 512)); // allocated
    free(hide(block));                                   // freed
    sink = block[300];                                   // fault
}

BUG(freed_memalign, "use-after-free")
{
    char *block = hide((char *)memalign(64, 100)); // allocated
    free(hide(block));                             // freed
    sink = block[0];                               // fault
}

BUG(freed_valloc, "use-after-free")
{
    char *block = hide((char *)valloc(100)); // allocated
    free(hide(block));                       // freed
    sink = block[1];                         // fault
}

BUG(freed_pages, "use-after-free")
{
    char *block = hide((char *)malloc(20000)); // allocated
    free(hide(block));                         // freed
    sink = block[12345];                       // fault
}

BUG(freed_large, "use-after-free")
{
    char *block = hide((char *)malloc(900000)); // allocated
    free(hide(block));                          // freed
    sink = block[500000];                       // fault
}

BUG(copy_from_freed, "use-after-free")
{
    char *block = hide((char *)malloc(64)); // allocated
    free(hide(block));                      // freed
    memcpy(scratch, block, unknown(64));    // fault
}

BUG(fill_freed, "use-after-free")
{
    char *block = hide((char *)malloc(64)); // allocated
    free(hide(block));                      // freed
    memset(hide(block), 0, unknown(64));    // fault
}

BUG(print_freed, "use-after-free")
{
    char *block = hide(strdup(hide("text")));    // allocated
    free(hide(block));                           // freed
    sink = snprintf(scratch, 64, "<%s>", block); // fault
}

BUG(after_realloc, "use-after-free")
{
    char *block = hide((char *)malloc(16)); // allocated
    hide(realloc(hide(block), 4000));       // freed
    sink = block[0];                        // fault
}

BUG(after_realloc_to_zero, "use-after-free")
{
    char *block = hide((char *)malloc(16)); // allocated
    hide(realloc(hide(block), unknown(0))); // freed
    sink = block[0];                        // fault
}

BUG(after_reallocarray, "use-after-free")
{
    char *block = hide((char *)malloc(16));  // allocated
    hide(reallocarray(hide(block), 100, 8)); // freed
    sink = block[8];                         // fault
}

BUG(deleted_object, "use-after-free")
{
    Node *block = hide(new Node); // allocated
    delete hide(block);           // freed
    sink = block->value;          // fault
}

BUG(deleted_array, "use-after-free")
{
    long *block = hide(new long[7]); // allocated
    delete[] hide(block);            // freed
    sink = block[6];                 // fault
}

BUG(deleted_nothrow, "use-after-free")
{
    Node *block = hide(new (std::nothrow) Node); // allocated
    delete hide(block);                          // freed
    hide(block)->value = 1;                      // fault
}

BUG(deleted_overaligned, "use-after-free")
{
    Wide *block = hide(new Wide); // allocated
    delete hide(block);           // freed
    sink = block->bytes[130];     // fault
}

BUG(virtual_call, "use-after-free")
{
    Shape *block = hide(new Shape); // allocated
    ::operator delete(hide(block)); // freed
    sink = hide(block)->area();     // fault
}

BUG(freed_posix_memalign, "use-after-free")
{
    void *block;
    sink = posix_memalign(&block, 32, 40); // allocated
    free(hide(block));                     // freed
    sink = *(char *)block;                 // fault
}

BUG(freed_by_thread, "use-after-free")
{
    char *block = hide((char *)malloc(48)); // allocated
    auto release = [=] {
        free(hide(block)); // freed
        sink = 0;
    };
    std::thread(release).join();
    sink = block[47]; // fault
}

BUG(used_by_thread, "use-after-free")
{
    char *block = hide((char *)malloc(48)); // allocated
    free(hide(block));                      // freed
    auto use = [=] {
        sink = block[1]; // fault
    };
    std::thread(use).join();
}

BUG(freed_long_ago, "use-after-free")
{
    char *block = hide((char *)malloc(32)); // allocated
    free(hide(block));                      // freed
    for (int i = 0; i < 2000; i++)
        free(hide(malloc(32)));
    sink = block[0]; // fault
}

BUG(list_walk, "use-after-free")
{
    Node *first = hide(new Node); // allocated
    for (Node *node = first; node;) {
        delete hide(node);       // freed
        node = hide(node)->next; // fault
    }
}

BUG(grown_vector, "use-after-free")
{
    std::vector<int> numbers(4); // allocated
    int *first = hide(numbers.data());
    numbers.resize(1000); // freed
    sink = *first;        // fault
}

BUG(reset_unique_ptr, "use-after-free")
{
    auto owner = std::make_unique<Node>(); // allocated
    Node *node = hide(owner.get());
    owner.reset();      // freed
    sink = node->value; // fault
}

BUG(erased_from_map, "use-after-free")
{
    std::map<int, long> map;
    long *value = hide(&map[1]); // allocated
    map.erase(1);                // freed
    sink = *value;               // fault
}

BUG(read_past_end, "heap-overflow")
{
    char *block = hide((char *)malloc(16)); // allocated
    sink = block[16];                       // fault
}

BUG(write_past_end, "heap-overflow")
{
    char *block = hide((char *)malloc(32)); // allocated
    hide(block)[32] = 1;                    // fault
}

BUG(far_past_end, "heap-overflow")
{
    char *block = hide((char *)malloc(4000)); // allocated
    sink = block[4090];                       // fault
}

BUG(past_calloc, "heap-overflow")
{
    int *block = hide((int *)calloc(8, sizeof(int))); // allocated
    sink = block[8];                                  // fault
}

BUG(past_array, "heap-overflow")
{
    long *block = hide(new long[10]); // allocated
    hide(block)[10] = 1;              // fault
}

BUG(past_aligned, "heap-overflow")
{
    char *block = hide((char *)aligned_alloc(64, 128)); // allocated
    sink = block[128];                                  // fault
}

BUG(past_pages, "heap-overflow")
{
    char *block = hide((char *)malloc(40000)); // allocated
    sink = block[40000];                       // fault
}

BUG(past_shrunk_block, "heap-overflow")
{
    char *block = hide((char *)realloc(hide(malloc(200)), 48)); // allocated
    sink = block[48];                                           // fault
}

BUG(copy_too_much, "heap-overflow")
{
    char *block = hide((char *)malloc(48));    // allocated
    memcpy(hide(block), scratch, unknown(60)); // fault
}

BUG(fill_too_much, "heap-overflow")
{
    char *block = hide((char *)malloc(100)); // allocated
    memset(hide(block), 0, unknown(200));    // fault
}

BUG(string_too_long, "heap-overflow")
{
    char *block = hide((char *)malloc(16));                 // allocated
    strcpy(hide(block), hide("longer than sixteen bytes")); // fault
}

BUG(unterminated_string, "heap-overflow")
{
    char *block = hide((char *)malloc(32)); // allocated
    memset(block, 'x', 32);
    sink = (long)strlen(hide(block)); // fault
}

BUG(loop_too_long, "heap-overflow")
{
    volatile int *block = hide((int *)malloc(12 * sizeof(int))); // allocated
    for (size_t i = 0; i <= unknown(12); i++)
        block[i] = 1; // fault
}

BUG(past_vector, "heap-overflow")
{
    std::vector<long> numbers(4);   // allocated
    sink = hide(numbers.data())[4]; // fault
}

BUG(read_before_start, "heap-underflow")
{
    char *block = hide((char *)malloc(40)); // allocated
    sink = block[-1];                       // fault
}

BUG(write_before_start, "heap-underflow")
{
    int *block = hide(new int[5]); // allocated
    hide(block)[-2] = 1;           // fault
}

BUG(free_twice, "double-free")
{
    char *block = hide((char *)malloc(10)); // allocated
    free(hide(block));                      // freed
    free(hide(block));                      // fault
}

BUG(free_large_twice, "double-free")
{
    char *block = hide((char *)malloc(50000)); // allocated
    free(hide(block));                         // freed
    free(hide(block));                         // fault
}

BUG(delete_twice, "double-free")
{
    Node *block = hide(new Node); // allocated
    delete hide(block);           // freed
    delete hide(block);           // fault
}

BUG(realloc_freed, "double-free")
{
    char *block = hide((char *)malloc(10)); // allocated
    free(hide(block));                      // freed
    hide(realloc(hide(block), 20));         // fault
}

BUG(free_the_middle, "invalid-free")
{
    char *block = hide((char *)malloc(64)); // allocated
    free(hide(block + 16));                 // fault
}

BUG(realloc_the_middle, "invalid-free")
{
    char *block = hide((char *)malloc(64)); // allocated
    hide(realloc(hide(block + 1), 100));    // fault
}

int main(int argc, char **argv)
{
    for (const Bug *bug = bugs; bug && argc == 2; bug = bug->next) {
        if (strcmp(bug->name, argv[1]) == 0) {
            bug->run();
            return 0;
        }
    }
    return 2;
}
