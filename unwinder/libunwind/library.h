/* libunwind, loaded privately: as a link dependency its _Unwind_* functions would displace those of
 * the compiler's runtime. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_LIBRARY_H
#define FAULTLINE_UNWINDER_LIBUNWIND_LIBRARY_H

#include <libunwind.h>
#include <stdbool.h>

struct libunwind {
    unw_addr_space_t space; /* NULL unless the library is loaded */
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
};
extern struct libunwind libunwind;

void libunwind_load(unw_accessors_t *accessors);

/* unw_init_remote(), leaving no descriptor open unless the process is dying. Async-signal-safe. */
bool libunwind_begin(unw_cursor_t *cursor, void *argument, bool is_dying);

#endif
