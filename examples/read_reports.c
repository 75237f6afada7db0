/* Prints the cause and the crashed stack of each stored report.
 *
 *   read_reports [STORE] */
#include <faultline/reports.h>

#include <inttypes.h>
#include <stdio.h>

static void print_stack(const struct faultline_report *report, size_t thread)
{
    const struct faultline_frame *frame;
    for (size_t i = 0; (frame = faultline_report_frame(report, thread, i)); i++) {
        printf("  %s", frame->function ? frame->function : "??");
        if (frame->file)
            printf(" at %s:%" PRIu32, frame->file, frame->line);
        putchar('\n');
    }
}

static bool print_report(const struct faultline_entry *entry)
{
    struct faultline_error error;
    struct faultline_report *report = faultline_report_open(entry->path, NULL, &error);
    if (!report) {
        fprintf(stderr, "%s\n", error.message);
        return false;
    }
    printf("%s %s: %s\n", entry->id, entry->product,
           faultline_report_get(report, "/diagnosis/message"));
    const struct faultline_thread *thread;
    for (size_t i = 0; (thread = faultline_report_thread(report, i)); i++) {
        if (thread->crashed)
            print_stack(report, i);
    }
    faultline_report_close(report);
    return true;
}

int main(int argc, char **argv)
{
    struct faultline_error error;
    struct faultline_list *list = faultline_list_open(argc > 1 ? argv[1] : NULL, &error);
    if (!list) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    bool all_read = true;
    const struct faultline_entry *entry;
    for (size_t i = 0; (entry = faultline_list_entry(list, i)); i++)
        all_read &= print_report(entry);
    faultline_list_close(list);
    return all_read ? 0 : 1;
}
