#ifndef FAULTLINE_STORE_CONSENT_H
#define FAULTLINE_STORE_CONSENT_H

#include "report/report.h"

/* The user's latest answer in a program's folder, or CONSENT_PENDING if there is none. An answer
 * that cannot be read is a no. */
enum report_consent consent_read(const char *folder);

#endif
