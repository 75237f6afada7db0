/* What the bundle's writer and its reader agree on. */
#ifndef FAULTLINE_REPORT_BUNDLE_LAYOUT_H
#define FAULTLINE_REPORT_BUNDLE_LAYOUT_H

#define BUNDLE_DUMP_NAME "report.dmp"
#define BUNDLE_RESOLVED_NAME "report.resolved"
#define BUNDLE_ATTACHMENT_FOLDER "attachments/"

#endif
