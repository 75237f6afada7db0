#include "unwinder/libunwind/imports.h"

#include "base/macros.h"

#include <errno.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libunwind holds a mutex for the few instructions that take an object from a pool. This many
 * reads, a few microseconds, outlast a holder that is running. */
enum { MUTEX_SPINS = 1 << 14 };

bool imports_memory_is_fresh;
static SAFE_THREAD_LOCAL sigjmp_buf *current_call;
static atomic_int *_Atomic busy_mutex; /* the last that could not be taken */

static _Noreturn void abandon(enum call_result result)
{
    siglongjmp(*current_call, (int)result);
}

static void not_provided(void)
{
    abandon(CALL_FAILED);
}

/* Takes the mutex, or only checks that it could. */
static bool try_mutex(atomic_int *mutex, bool take)
{
    for (int i = 0; i < MUTEX_SPINS; i++)
        if (atomic_load_explicit(mutex, memory_order_relaxed) == 0 &&
            (!take || atomic_exchange(mutex, 1) == 0))
            return true;
    return false;
}

static int lock_mutex(atomic_int *mutex)
{
    if (try_mutex(mutex, true))
        return 0;
    busy_mutex = mutex;
    abandon(CALL_BUSY);
}

static int unlock_mutex(atomic_int *mutex)
{
    atomic_store_explicit(mutex, 0, memory_order_release);
    return 0;
}

enum call_result imports_call(void (*function)(void *argument), void *argument)
{
    /* An abandoned call can leak an object of a pool, so none is started that is bound to be. */
    atomic_int *mutex = busy_mutex;
    if (mutex && !try_mutex(mutex, false))
        return CALL_BUSY;
    sigjmp_buf call, *outer = current_call;
    current_call = &call;
    int result = sigsetjmp(call, false);
    if (result == CALL_RETURNED)
        function(argument);
    current_call = outer;
    return (enum call_result)result;
}

static void *map_anonymous(void *address, size_t size)
{
    (void)address;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Its one allocation is the address space, which must survive damage to the heap. */
static void *allocate(size_t size)
{
    void *block = map_anonymous(NULL, size);
    return block == MAP_FAILED ? NULL : block;
}

static void *allocate_array(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? NULL : allocate(size);
}

/* libunwind clears its address spaces, which are large and already zero. Leaving them alone keeps
 * their pages from being allocated. */
static void *fill(unsigned char *bytes, int value, size_t size)
{
    return value == 0 && size > 16 * KIB && imports_memory_is_fresh ? bytes
                                                                    : memset(bytes, value, size);
}

/* Wrapped, because the address of memmove() may be that of a stub which runs the loader. */
static void *copy(void *to, const void *from, size_t size)
{
    return memmove(to, from, size);
}

static int *errno_location(void)
{
    return &errno;
}

static unsigned long read_auxiliary(unsigned long type)
{
    return getauxval(type);
}

static long page_size(void)
{
    return (long)getauxval(AT_PAGESZ);
}

static long succeed(void)
{
    return 0;
}

static long fail(void)
{
    errno = ENOSYS;
    return -1;
}

static long read_configuration(int name)
{
    return name == _SC_PAGESIZE ? page_size() : fail();
}

static long system_call(long number, void *address, size_t size)
{
    return number == SYS_mmap ? (long)map_anonymous(address, size) : fail();
}

static uintptr_t stack_canary = 0xff0a0d00, no_stream;

static const struct {
    char name[24];
    void *address;
} imports[] = {
    {"malloc", allocate},
    {"calloc", allocate_array},
    {"free", succeed},
    {"mmap", map_anonymous},
    {"mmap64", map_anonymous},
    {"syscall", system_call},
    {"memset", fill},
    {"__memset_chk", fill},
    {"memcpy", copy},
    {"__memcpy_chk", copy},
    {"memmove", copy},
    {"pthread_mutex_init", unlock_mutex},
    {"pthread_mutex_lock", lock_mutex},
    {"pthread_mutex_unlock", unlock_mutex},
    /* It blocks signals so that no handler waits for its mutexes, and here none does. */
    {"sigfillset", succeed},
    {"sigprocmask", succeed},
    {"pthread_sigmask", succeed},
    /* These set up its checks of local addresses, which the remote interface never makes. */
    {"pipe", fail},
    {"pipe2", fail},
    {"fcntl", fail},
    {"close", fail},
    {"mincore", fail},
    {"getenv", succeed},
    {"getpagesize", page_size},
    {"sysconf", read_configuration},
    {"getauxval", read_auxiliary},
    {"__getauxval", read_auxiliary},
    {"__errno_location", errno_location},
    {"__stack_chk_guard", &stack_canary},
    {"stderr", &no_stream},
};

void *imports_resolve(const char *name, const ElfW(Sym) * symbol)
{
    for (size_t i = 0; i < COUNT(imports); i++)
        if (name[0] == imports[i].name[0] && strcmp(name, imports[i].name) == 0)
            return imports[i].address;
    /* The library checks weak symbols for NULL, and a variable cannot be made to fail. */
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    bool is_function = type == STT_FUNC || type == STT_NOTYPE;
    return is_function && ELF64_ST_BIND(symbol->st_info) != STB_WEAK ? not_provided : NULL;
}
