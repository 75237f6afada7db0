/* Sends the pending reports of the default store: upload_reports URL */
#include <faultline/upload.h>

#include <stdio.h>

static void print_result(const struct faultline_upload_result *result, void *context)
{
    const char *verb = result->outcome == FAULTLINE_UPLOAD_SENT ? "sent" : "not sent";
    fprintf(context, "%s %s: %s\n", result->id, verb, result->detail);
}

int main(int argc, char **argv)
{
    struct faultline_upload_options options = {
        .size = sizeof options,
        .url = argc > 1 ? argv[1] : NULL, /* NULL means $FAULTLINE_URL */
        .on_result = print_result,
        .context = stdout,
    };
    struct faultline_error error;
    if (faultline_upload(&options, &error) != FAULTLINE_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return 0;
}
