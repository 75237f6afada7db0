/* A server's reply, as "STATUS\nRATE LIMITS\nBODY", interpreted by each protocol and then quoted.
 */
#include "tests/fuzz/fuzz.h"

#include "uploader/protocols/protocol.h"
#include "uploader/queue/state.h"

#include <stdlib.h>
#include <string.h>

#define KEY "hunter2"

static void check_result(const struct reply *reply, const struct protocol *protocol)
{
    struct reply_result result;
    reply_interpret(reply, protocol->interpret_reply, &result);

    char line[UPLOAD_STATE_TEXT_SIZE];
    struct text text = TEXT_IN(line);
    secrets_redact(&(struct secrets){.items = (const char *[]){KEY}, .count = 1}, &text,
                   result.text);
    if ((result.kind == REPLY_ACCEPTED && reply->status / 100 != 2 &&
         !(protocol == &protocol_sentry && reply->status == 429)) ||
        result.pause > REPLY_PAUSE_LIMIT || strstr(line, KEY) || strpbrk(line, "\033\r\n"))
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

    check_result(&reply, &protocol_breakpad);
    check_result(&reply, &protocol_sentry);
    check_result(&reply, &protocol_zip);
    check_result(&reply, &protocol_s3);
    return 0;
}
