/* The bundle as the body of a POST: our collector, or any HTTP endpoint. */
#include "uploader/protocols/protocol.h"

/* A captive portal answers 200. An endpoint that confirms with a web page can use another 2xx. */
static void interpret_reply(const struct reply *reply, struct reply_result *result)
{
    if (reply->status == 200)
        reply_reject_web_page(reply, result);
    reply_parse_body(reply, result);
}

const struct protocol protocol_zip = {
    .name = "zip",
    .configure = server_use_plain_url,
    .write_request = request_set_bundle,
    .interpret_reply = interpret_reply,
};
