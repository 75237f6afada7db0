/* Loading a dump together with the form that a collector stored beside it. */
#ifndef FAULTLINE_STORE_LOAD_H
#define FAULTLINE_STORE_LOAD_H

#include "report/load.h"

/* report_load(), followed by store_merge_form(). */
struct report *store_load_report(const char *dump_path, struct faultline_error *error);

/* Adds copies of all that the dump's .form companion holds, if it has one. Trouble is noted in
 * report->damage. */
void store_merge_form(struct report *report, const char *dump_path);

#endif
