/* The decoder of Thumb-2, whose instructions have one or two halfwords. */
#ifndef FAULTLINE_UNWINDER_ARCH_ARM_THUMB_H
#define FAULTLINE_UNWINDER_ARCH_ARM_THUMB_H

#include "unwinder/arch/arm_effects.h"

/* The address is even. */
bool thumb_decode(const uint8_t *bytes, size_t size, uint32_t address,
                  struct instruction *instruction);

#endif
