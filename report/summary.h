/* The few facts that lists, quotas and the upload queue need, at the cost of one small read.
 * Async-signal-safe. */
#ifndef FAULTLINE_REPORT_SUMMARY_H
#define FAULTLINE_REPORT_SUMMARY_H

#include "report/minidump/layout.h"
#include "report/report.h"

enum { SUMMARY_TEXT_SIZE = 64 };

struct report_summary {
    char id[REPORT_ID_SIZE];
    enum report_kind kind;
    uint64_t time;
    struct report_signal signal; /* number, code, address and access only */
    uint64_t destination_hash;
    enum report_consent consent;
    enum report_privacy privacy;
    bool is_foreign;
    uint64_t repeat_key; /* equal for crashes of one build at one place; 0 if not walked */
    char product[SUMMARY_TEXT_SIZE], version[SUMMARY_TEXT_SIZE]; /* cut to fit */
    char top_module[SUMMARY_TEXT_SIZE]; /* base name of the module at the crashed thread's pc */
    uint64_t top_offset;                /* the pc itself if it is in no module */
};

/* Fails for a file that Faultline did not write; report_load() may still read that. */
bool report_summary_read(int fd, struct report_summary *summary);

void report_summarize(const struct report *report, struct report_summary *summary);

/* To and from the stream. Decoding fails for a version that this release does not know. */
void report_summary_encode(const struct report *report, bool big_endian,
                           struct md_faultline_summary *stream);
bool report_summary_decode(const struct md_faultline_summary *stream, bool big_endian,
                           struct report_summary *summary);

#endif
