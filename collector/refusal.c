#include "collector/refusal.h"

#include "collector/log.h"

bool refusal_from_error(struct refusal *refusal)
{
    switch (refusal->error.status) {
    case FAULTLINE_ERROR_ARGUMENT:
    case FAULTLINE_ERROR_FORMAT:
        refusal->status = MHD_HTTP_BAD_REQUEST;
        return false;
    case FAULTLINE_ERROR_LIMIT:
        refusal->status = MHD_HTTP_CONTENT_TOO_LARGE;
        return false;
    default:
        log_error(&refusal->error);
        return REFUSE(refusal, MHD_HTTP_INTERNAL_SERVER_ERROR,
                      "the collector failed; its log says why");
    }
}

bool refusal_out_of_memory(struct refusal *refusal)
{
    error_out_of_memory(&refusal->error);
    return refusal_from_error(refusal);
}
