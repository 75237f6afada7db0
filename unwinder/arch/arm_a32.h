/* The decoder of ARM's original instruction set, A32. */
#ifndef FAULTLINE_UNWINDER_ARCH_ARM_A32_H
#define FAULTLINE_UNWINDER_ARCH_ARM_A32_H

#include "unwinder/arch/arm_effects.h"

bool a32_decode(const uint8_t *bytes, size_t size, uint32_t address,
                struct instruction *instruction);

#endif
