/* What a server answered, and what that means for the report. */
#ifndef FAULTLINE_UPLOADER_PROTOCOLS_REPLY_H
#define FAULTLINE_UPLOADER_PROTOCOLS_REPLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REPLY_BODY_LIMIT = 4096, REPLY_HEADER_LIMIT = 1024, REPLY_DELAY_LIMIT = 24 * 60 * 60 };

/* Text is cut to fit, and terminated. */
struct reply {
    long status;
    bool has_retry_after;
    uint64_t retry_after;                 /* seconds */
    char rate_limits[REPLY_HEADER_LIMIT]; /* X-Sentry-Rate-Limits */
    char body[REPLY_BODY_LIMIT];
};

enum verdict_kind {
    VERDICT_ACCEPTED,
    VERDICT_REFUSED, /* this report is not wanted */
    VERDICT_TOO_LARGE,
    VERDICT_FAILED,      /* it may work later, and the next report may work now */
    VERDICT_SERVER_DOWN, /* no report will get through now: the server, the URL or the key is bad */
};

struct verdict {
    enum verdict_kind kind;
    uint64_t delay; /* seconds for which the server wants nothing, at most REPLY_DELAY_LIMIT */
    char text[REPLY_BODY_LIMIT]; /* its id if accepted, or else the reason. Raw: may repeat keys */
};

struct protocol;
void reply_judge(const struct reply *reply, const struct protocol *protocol,
                 struct verdict *verdict);

/* For protocols. */

/* Reads the body of an accepted reply as crash servers write it: an id, bare, after "CrashID=" or
 * in JSON; or else a refusal, after "Discarded=" or as an error in JSON. */
void reply_read_receipt(const struct reply *reply, struct verdict *verdict);

/* A web page, as from a captive portal or a mistyped URL, is no delivery. */
void reply_distrust_pages(const struct reply *reply, struct verdict *verdict);

#endif
