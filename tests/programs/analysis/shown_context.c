/* Gives a report every kind of context, and then asks for one, hangs or crashes in generated code.
 *
 *   shown_context request|hang|crash */
#include <faultline/faultline.h>

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void crash_in_generated_code(void)
{
    static const char ud2[] = {0x0f, 0x0b};
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    faultline_register_code(code, 4096, "compiled loop");
    ((void (*)(void))memcpy(code, ud2, sizeof ud2))();
}

int main(int argc, char **argv)
{
    static const char bytes[] = {0, 1, '\033', (char)0xff};
    struct faultline_options options = faultline_default_options();
    options.product = "Shop";
    options.version = "2.1";
    options.flags = FAULTLINE_COMMAND_LINE;
    options.environment = (const char *[]){"HOME", NULL};
    options.max_reports = 2;
    if (argc != 2 || faultline_init(&options) != FAULTLINE_OK)
        return 2;
    faultline_annotate("cart/size~", "three\napples \xe6\x97\xa5");
    faultline_breadcrumb("http", "GET /pay");
    faultline_attach_memory("../state", bytes, sizeof bytes);

    if (strcmp(argv[1], "request") == 0)
        return faultline_capture_report("slow checkout", FAULTLINE_CAPTURE_UNDISTURBED, NULL, NULL);
    if (strcmp(argv[1], "hang") == 0 && faultline_watchdog(10) == FAULTLINE_OK)
        return (int)read(STDIN_FILENO, &(char){0}, 1);
    crash_in_generated_code();
    return 2;
}
