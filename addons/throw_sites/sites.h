/* The stacks at which the exceptions that exist now were thrown. */
#ifndef FAULTLINE_ADDONS_THROW_SITES_SITES_H
#define FAULTLINE_ADDONS_THROW_SITES_SITES_H

#include <stdbool.h>

typedef void exception_destructor(void *object);

/* The type of __cxa_throw(), which does not return, and of __cxa_init_primary_exception(), through
 * which std::make_exception_ptr() makes an exception without throwing it. */
typedef void *exception_starter(void *object, void *type, exception_destructor *destructor);

/* Records the stack from the return address `caller` outwards. Returns the destructor to give to
 * the runtime, which forgets the stack and then calls the exception's own. It takes no lock. */
exception_destructor *throw_site_record(void *object, exception_destructor *destructor,
                                        void *caller, bool is_thrown);

/* That destructor, for an exception that has been recorded. */
exception_destructor throw_site_destroy;

#endif
