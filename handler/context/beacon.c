#include "handler/context/beacon.h"

#include "handler/context/journal.h"
#include "report/process/beacon.h"

#include <unistd.h>

#define QUOTE(text) #text
#define QUOTE_VALUE(macro) QUOTE(macro)

__attribute__((used)) static struct beacon beacon __asm__("faultline_beacon");

/* clang-format off */
__asm__(".pushsection .note.faultline, \"a\", %note\n"
        ".balign 4\n"
        ".long 2f - 1f, 4, " QUOTE_VALUE(BEACON_VERSION) "\n"
        "1: .asciz \"" BEACON_OWNER "\"\n"
        "2: .balign 4\n"
        ".long faultline_beacon - .\n"
        ".popsection\n");
/* clang-format on */

void beacon_publish(const struct settings *settings)
{
    beacon.settings = (struct beacon_settings){settings->flags,
                                               settings->product,
                                               settings->version,
                                               settings->root,
                                               settings->program,
                                               settings->destination,
                                               settings->destination_hash,
                                               settings->quota.reports,
                                               settings->quota.bytes};
    beacon.journal = journal_of_process();
}

void beacon_note_report(uint32_t pid, bool is_fatal)
{
    beacon.reported_pid = pid;
    beacon.was_fatal = is_fatal;
}

void beacon_mark_signal(siginfo_t *info)
{
    if (beacon.reported_pid == (uint32_t)getpid())
        info->si_errno |= BEACON_REPORTED_MARK;
}
