/* Crashes that damage what a handler might rely on, or that tempt it to keep too much. */
#include "tests/programs/scenario.h"

#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#define PAGE ((size_t)4096)

/* Without the C library, whose memset() may be among what is overwritten. */
static void fill(uintptr_t start, uintptr_t end, char byte)
{
    while (start < end)
        *(volatile char *)start++ = byte;
}

FRAME void parse(size_t size)
{
    char buffer[256];
    memset(buffer, 'A', size);
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

/* It runs over the auxiliary vector and the environment, to the end of the stack. */
SCENARIO(overflow_main_stack)
{
    parse(100000 + (size_t)zero);
}

static volatile int is_idle;

/* Without the C library or the lazy binder. */
FRAME void *spin(void *unused)
{
    for (is_idle = 1; is_idle;)
        continue;
    return unused;
}

static void start_spinner(void *(*body)(void *), void *argument)
{
    start_thread(body, argument);
    while (!is_idle)
        usleep(1000);
}

struct writable {
    const char *name;
    uintptr_t start, end;
};

static int find_writable(struct dl_phdr_info *module, size_t size, void *argument)
{
    struct writable *found = argument;
    (void)size;
    if (!strstr(module->dlpi_name, found->name))
        return 0;
    for (const ElfW(Phdr) *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++) {
        uintptr_t end = module->dlpi_addr + at->p_vaddr + at->p_memsz;
        if (at->p_type == PT_GNU_RELRO)
            found->start = end;
        else if (at->p_type == PT_LOAD && at->p_flags & PF_W)
            found->end = end;
    }
    return 1;
}

/* The arguments are a part of a library's name ("" for this program), and the byte. */
SCENARIO(overwrite_data)
{
    struct writable data = {arguments[0]};
    char byte = (char)strtol(arguments[1], NULL, 0);
    start_spinner(spin, NULL);
    REQUIRE(dl_iterate_phdr(find_writable, &data) && data.start && data.start < data.end);
    fill(data.start, data.end, byte);
    *(volatile int *)(uintptr_t)8 = 1;
}

static int move_code(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++) {
        if (at->p_type != PT_LOAD || at->p_flags & PF_W)
            continue;
        char *start = (char *)((module->dlpi_addr + at->p_vaddr) & -PAGE);
        size_t length = module->dlpi_addr + at->p_vaddr + at->p_memsz - (uintptr_t)start;
        length = (length + PAGE - 1) & -PAGE;
        void *copy = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(memcpy(copy, start, length), length,
                 PROT_READ | (at->p_flags & PF_X ? PROT_EXEC : 0));
        REQUIRE(mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
    }
    return 1;
}

/* As huge-page loaders and unpackers do. */
SCENARIO(moved_code)
{
    dl_iterate_phdr(move_code, NULL);
    fault();
}

static char *stack_amid_secrets(size_t size)
{
    char *stack = malloc(size);
    for (int i = 0; i < 1000; i++)
        snprintf(malloc(40), 40, "%s_%04d", "SECRET", i);
    return stack;
}

FRAME void *run_fiber(void *body)
{
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack_amid_secrets(65536), .ss_size = 65536};
    makecontext(&context, (void (*)(void))body, 0);
    setcontext(&context);
    return NULL;
}

FRAME void fiber(void)
{
    volatile char local[] = "a local of the fiber";
    fault();
    zero = local[0] != 0;
}

SCENARIO(fiber_in_heap)
{
    run_fiber((void *)fiber);
}

SCENARIO(other_thread_on_fiber)
{
    start_spinner(run_fiber, (void *)spin);
    fault();
}

FRAME void on_signal(int number)
{
    (void)number;
    fault();
}

SCENARIO(signal_stack_in_heap)
{
    sigaltstack(&(stack_t){.ss_sp = stack_amid_secrets(65536), .ss_size = 65536}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static _Thread_local char thread_local_text[8192];

FRAME void *fill_thread_locals(void *unused)
{
    for (size_t i = 0; i < sizeof thread_local_text; i++)
        ((volatile char *)thread_local_text)[i] = "SECRET_0"[i % 8];
    fault();
    return unused;
}

SCENARIO(thread_locals)
{
    pthread_join(start_thread(fill_thread_locals, NULL), NULL);
}

/* The argument is the number of threads. */
SCENARIO(no_memory_left)
{
    for (long i = strtol(arguments[0], NULL, 10); i > 1; i--)
        start_thread(idle, NULL);
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY}) == 0);
    fault();
}
