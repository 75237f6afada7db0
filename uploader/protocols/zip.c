/* The bundle as the body of a POST: our collector, or any HTTP endpoint. */
#include "uploader/protocols/protocol.h"

const struct protocol protocol_zip = {
    .name = "zip",
    .configure = server_use_plain_url,
    .compose = request_set_bundle,
    .judge = reply_read_receipt,
};
