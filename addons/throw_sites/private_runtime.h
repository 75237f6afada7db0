/* Finding the C++ runtime of a plug-in that was loaded with RTLD_LOCAL. One process can have
 * several, and an exception must be thrown by the one that allocated it.
 *
 * dlsym() is of no use here. It cannot search another module's scope, and its lock would hang a
 * thread that throws while a constructor waits for it. */
#ifndef FAULTLINE_ADDONS_THROW_SITES_PRIVATE_RUNTIME_H
#define FAULTLINE_ADDONS_THROW_SITES_PRIVATE_RUNTIME_H

/* Returns a function of the runtime that the code at `caller` uses. `name` must be a constant.
 * If no runtime has the function, the process ends, as it would have in the loader. */
void *private_runtime_find(const void *caller, const char *name);

#endif
