/* Finds the module at an address in a running process, without the loader's lock. Apart from
 * loaded_modules_prepare(), async-signal-safe. With musl it finds none. */
#ifndef FAULTLINE_HANDLER_WALK_LOADED_MODULES_H
#define FAULTLINE_HANDLER_WALK_LOADED_MODULES_H

#include "unwinder/cfi_rule.h"

void loaded_modules_prepare(void);

bool loaded_modules_find(uint64_t address, struct cfi_module *module);

/* These implement the callbacks of struct frame_cache. A module's id is its build id, so a library
 * that replaces another at the same address never gets the other's rules. */
bool loaded_modules_find_id_index(uint64_t address, unsigned *id_index);
uint64_t loaded_modules_read_id(uint64_t address, unsigned id_index);

#endif
