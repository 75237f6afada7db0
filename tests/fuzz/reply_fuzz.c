/* A server's reply, as "STATUS\nRATE LIMITS\nBODY", judged by each protocol and then quoted. */
#include "tests/fuzz/fuzz.h"

#include "uploader/protocols/protocol.h"
#include "uploader/queue/record.h"

#include <stdlib.h>
#include <string.h>

#define KEY "hunter2"

static void check_verdict(const struct reply *reply, const struct protocol *protocol)
{
    struct verdict verdict;
    reply_judge(reply, protocol, &verdict);

    char line[RECORD_TEXT_SIZE];
    struct text text = TEXT_IN(line);
    secrets_hide(&(struct secrets){.items = (const char *[]){KEY}, .count = 1}, &text,
                 verdict.text);
    if ((verdict.kind == VERDICT_ACCEPTED && reply->status / 100 != 2) ||
        verdict.delay > REPLY_DELAY_LIMIT || strstr(line, KEY) || strpbrk(line, "\033\r\n"))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char input[2 * REPLY_BODY_LIMIT], *rest = input;
    struct text text = TEXT_IN(input);
    text_append(&text, (const char *)bytes, size);
    struct reply reply = {.status = strtol(strsep(&rest, "\n"), NULL, 10)};
    const char *rate_limits = strsep(&rest, "\n");
    text_print(reply.rate_limits, sizeof reply.rate_limits, "%s", rate_limits ? rate_limits : "");
    text_print(reply.body, sizeof reply.body, "%s", rest ? rest : "");

    check_verdict(&reply, &protocol_breakpad);
    check_verdict(&reply, &protocol_sentry);
    check_verdict(&reply, &protocol_zip);
    check_verdict(&reply, &protocol_s3);
    return 0;
}
