/* The bundle as the body of a POST: our collector, or any HTTP endpoint. */
#include "uploader/protocols/protocol.h"

const struct protocol protocol_zip = {
    .name = "zip",
    .configure = server_use_plain_url,
    .write_request = request_set_bundle,
    .interpret_reply = reply_parse_body,
};
