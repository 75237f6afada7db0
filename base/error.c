#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* glibc's strerror() loads translations, which allocates; musl has only a plain one. */
static const char *describe_errno(int number)
{
#ifndef __GLIBC__
    return strerror(number);
#elif __GLIBC_PREREQ(2, 32)
    return strerrordesc_np(number);
#else
    return number >= 0 && number < _sys_nerr ? _sys_errlist[number] : NULL;
#endif
}

/* Keeps room for the cause, so that a long path cannot push it out. */
__attribute__((format(printf, 4, 0))) static void compose(struct faultline_error *error,
                                                          enum faultline_status status,
                                                          const char *cause, const char *format,
                                                          va_list arguments)
{
    char raw_bytes[sizeof error->message];
    struct text raw = TEXT_IN(raw_bytes);
    text_vformat(&raw, format, arguments);

    size_t room_for_cause = cause ? strlen(cause) + 2 : 0;
    struct text message = text_begin(error->message, sizeof error->message - room_for_cause);
    text_append_printable(&message, raw.bytes, raw.length);
    message.capacity += room_for_cause;
    if (cause)
        text_format(&message, ": %s", cause);
    error->status = status;
}

bool error_set(struct faultline_error *error, enum faultline_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (error)
        compose(error, status, NULL, format, arguments);
    va_end(arguments);
    return false;
}

bool error_from_errno(struct faultline_error *error, const char *format, ...)
{
    enum faultline_status status = errno == ENOENT   ? FAULTLINE_ERROR_NOT_FOUND
                                   : errno == ENOMEM ? FAULTLINE_ERROR_MEMORY
                                                     : FAULTLINE_ERROR_SYSTEM;
    const char *cause = describe_errno(errno);
    va_list arguments;
    va_start(arguments, format);
    if (error)
        compose(error, status, cause ? cause : "Unknown error", format, arguments);
    va_end(arguments);
    return false;
}

bool error_out_of_memory(struct faultline_error *error)
{
    return error_set(error, FAULTLINE_ERROR_MEMORY, "out of memory");
}
