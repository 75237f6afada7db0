/* Finds libunwind and loads a private copy of it. Through the dynamic loader it would cost twice as
 * much as the rest of start-up, replace the compiler's _Unwind_* functions or a plug-in's own
 * liblzma, keep its state on the heap, wait for mutexes and leave a pipe open. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_LIBRARY_H
#define FAULTLINE_UNWINDER_LIBUNWIND_LIBRARY_H

#include <libunwind.h>

/* The functions have the same signatures in every version from 1.5 to 1.8. */
struct libunwind {
    unw_addr_space_t space; /* NULL unless the library is loaded */
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_reg_states_iterate) *iterate_rows;
    __typeof__(unw_apply_reg_state) *apply_row;
    __typeof__(unw_get_reg) *get_reg;
    int (*search_table)(unw_addr_space_t space, unw_word_t address, const void *table,
                        unw_proc_info_t *info, int need_unwind_info, void *argument);
    const char *problem; /* why it is not loaded; completes "libunwind ..." */
};
extern struct libunwind libunwind;

void libunwind_load(const unw_accessors_t *accessors);

#endif
