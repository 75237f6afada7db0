/* What a server answered, and what that means for the report. */
#ifndef FAULTLINE_UPLOADER_PROTOCOLS_REPLY_H
#define FAULTLINE_UPLOADER_PROTOCOLS_REPLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REPLY_BODY_LIMIT = 4096, REPLY_HEADER_LIMIT = 1024 };

/* In seconds. Newer versions of libcurl cut Retry-After to the same time. */
enum { REPLY_PAUSE_LIMIT = 6 * 60 * 60 };

/* Text is cut to fit, and terminated. */
struct reply {
    long status;
    bool has_retry_after;
    uint64_t retry_after;                 /* seconds */
    char rate_limits[REPLY_HEADER_LIMIT]; /* X-Sentry-Rate-Limits */
    char bucket_region[64];               /* x-amz-bucket-region */
    char body[REPLY_BODY_LIMIT];
};

enum reply_result_kind {
    REPLY_ACCEPTED,
    REPLY_REJECTED, /* this report is not wanted */
    REPLY_TOO_LARGE,
    REPLY_FAILED,      /* it may work later, and the next report may work now */
    REPLY_SERVER_DOWN, /* no report will get through now: the server, the URL or the key is bad */
};

struct reply_result {
    enum reply_result_kind kind;
    uint64_t pause; /* seconds for which the server wants nothing, at most REPLY_PAUSE_LIMIT */
    char text[REPLY_BODY_LIMIT]; /* its id if accepted, or else the reason. Raw: may repeat keys */
};

typedef void reply_interpreter(const struct reply *reply, struct reply_result *result);

/* Derives a result from the HTTP status, and then lets the protocol refine it. */
void reply_interpret(const struct reply *reply, reply_interpreter *refine,
                     struct reply_result *result);

/* For protocols. */

/* Reads the body of an accepted reply as crash servers write it: an id, bare, after "CrashID=" or
 * in JSON; or else a refusal, after "Discarded=" or as an error in JSON. */
void reply_parse_body(const struct reply *reply, struct reply_result *result);

/* A web page, as from a captive portal or a mistyped URL, is no delivery. */
void reply_reject_web_page(const struct reply *reply, struct reply_result *result);

#endif
