/* What a form holds besides its minidump. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_FORM_FIELDS_H
#define FAULTLINE_COLLECTOR_INTAKE_FORM_FIELDS_H

#include "collector/intake/multipart.h"

/* Adds the fields and files to `form`, as annotations and attachments, but for those that only
 * repeat what is in `dumped`. The spool of files must be mapped, and `form` then points into it.
 * Fails if memory runs out. */
bool form_fields_collect(const struct multipart *multipart, const struct report *dumped,
                         struct report *form);

#endif
