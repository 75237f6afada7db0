/* The system's libunwind, in a copy of our own. Through the loader it would cost twice as much as
 * all the rest of start-up, displace the compiler's _Unwind_* functions or a plug-in's own liblzma,
 * keep its state on the heap, and leave a pipe open. */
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
    bool are_signals_blocked; /* for good */
};
extern struct libunwind libunwind;

void libunwind_load(unw_accessors_t *accessors);

#endif
