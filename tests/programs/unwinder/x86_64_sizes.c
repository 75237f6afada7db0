/* Decodes lines of hexadecimal x86-64 code, and prints each instruction's size and flow. */
#include "unwinder/arch/x86_64.h"

#include <stdio.h>

int main(void)
{
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint8_t bytes[INSTRUCTION_SIZE_LIMIT] = {0};
        for (size_t i = 0; i < sizeof bytes && sscanf(line + 2 * i, "%2hhx", &bytes[i]) == 1;)
            i++;
        struct instruction instruction = {0};
        x86_64_decode(&cpu_x86_64, bytes, sizeof bytes, 0, &instruction);
        printf("%u,%u\n", instruction.size, instruction.flow);
    }
    return 0;
}
