/* The handlers of the routes in routes.c. */
#ifndef FAULTLINE_COLLECTOR_HTTP_HANDLERS_H
#define FAULTLINE_COLLECTOR_HTTP_HANDLERS_H

#include "collector/http/request.h"

/* lists.c */
request_handler handle_groups, handle_reports;

/* reports.c */
request_handler handle_report, handle_report_file, handle_attachment;

/* uploads.c */
request_handler handle_upload;
extern const struct body_reader upload_reader;

/* pages.c */
request_handler handle_start_page, handle_page_file;

#endif
