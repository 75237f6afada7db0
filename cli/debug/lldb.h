/* The command line that opens a report in LLDB. */
#ifndef FAULTLINE_CLI_DEBUG_LLDB_H
#define FAULTLINE_CLI_DEBUG_LLDB_H

#include "analysis/variables/process.h"
#include "base/error.h"

/* "lldb", or else the newest "lldb-N", in PATH. The string lies in the arena. */
const char *lldb_find(struct arena *arena, struct faultline_error *error);

/* Adds the arguments that open a minidump or core file with the files found for its modules, and
 * show the stack. LLDB pastes its arguments into commands, so a path that it could take for more
 * than a path is given as a descriptor, which is left open for it to inherit. */
bool lldb_add_arguments(struct report_strings *arguments, const struct process *process,
                        const char *dump_path, const char *sysroot, struct faultline_error *error);

#endif
