/* The handlers of the routes in routes.c. */
#ifndef FAULTLINE_COLLECTOR_HTTP_HANDLERS_H
#define FAULTLINE_COLLECTOR_HTTP_HANDLERS_H

#include "collector/http/request.h"

#define NO_SUCH_GROUP "no group has that signature, or all of its reports have been removed"

/* lists.c */
request_handler handle_groups, handle_group, handle_reports, handle_missing_symbols, handle_status;

/* group_changes.c */
request_handler handle_group_change;
extern const struct body_reader small_body_reader;

/* symbols.c */
request_handler handle_symbol_status, handle_symbol_upload, handle_debuginfod;
extern const struct body_reader symbol_reader;

/* reports.c */
request_handler handle_report, handle_report_file, handle_attachment;

/* uploads.c */
request_handler handle_upload;
extern const struct body_reader upload_reader;

/* pages.c */
request_handler handle_start_page, handle_page_file;

#endif
