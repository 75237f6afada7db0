/* The work of faultline-analyze, the process in which the collector looks into reports. */
#ifndef FAULTLINE_COLLECTOR_ANALYZER_CHILD_H
#define FAULTLINE_COLLECTOR_ANALYZER_CHILD_H

#include "analysis/analysis.h"

/* Holds this process to `memory` bytes of data, and ties its life to its parent's. */
bool analyze_confine(uint64_t memory, struct faultline_error *error);

/* Writes to standard output, which must be a file. The process dies by SIGALRM if that takes more
 * than `seconds`. No file that the report names is opened, whatever the options say.
 *
 *   summary          a line of JSON with the product, version, time, signature and title
 *   report.json      as `faultline show --json`
 *   report.txt       as `faultline show --threads`
 *   report.zip       as `faultline pack`
 *   attachments/N    the bytes of an attachment, counted from 0 */
bool analyze_report(const char *path, const char *format, struct analysis_options options,
                    unsigned seconds, struct faultline_error *error);

#endif
