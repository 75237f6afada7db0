/* A core lists no modules. They follow from its mapped files, and from the ELF headers that it
 * holds of them. */
#ifndef FAULTLINE_REPORT_CORE_MODULES_H
#define FAULTLINE_REPORT_CORE_MODULES_H

#include "report/core/core.h"

/* Names the report's mappings and finds its modules, once its segments and notes are read. */
void core_find_modules(struct core *core);

#endif
