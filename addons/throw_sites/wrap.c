/* For a program that is linked with --wrap, as one with a static C++ runtime must be. */
#include "addons/throw_sites/sites.h"

exception_starter __wrap___cxa_throw, __wrap___cxa_init_primary_exception, __real___cxa_throw;
/* A runtime that lacks it has no callers of it either. */
__attribute__((weak)) exception_starter __real___cxa_init_primary_exception;

void *__wrap___cxa_throw(void *object, void *type, exception_destructor *destructor)
{
    destructor = throw_site_record(object, destructor, __builtin_return_address(0), true);
    return __real___cxa_throw(object, type, destructor);
}

void *__wrap___cxa_init_primary_exception(void *object, void *type,
                                          exception_destructor *destructor)
{
    destructor = throw_site_record(object, destructor, __builtin_return_address(0), false);
    return __real___cxa_init_primary_exception(object, type, destructor);
}
