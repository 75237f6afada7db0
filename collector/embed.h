/* Files of the source tree, compiled into the program. */
#ifndef FAULTLINE_COLLECTOR_EMBED_H
#define FAULTLINE_COLLECTOR_EMBED_H

/* Defines the string `name` as the text of a file, whose path starts at this folder. */
#define EMBED_TEXT(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ":\n"                                                   \
            ".incbin \"" COLLECTOR_SOURCE_DIR "/" path "\"\n"                                      \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern __attribute__((visibility("hidden"))) const char name[] /* NOLINT: a declarator */

#endif
