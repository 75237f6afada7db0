/* A library whose code lies at the same offsets for any WORDS from 16 to 127, though its frame's
 * size differs. */
#ifndef WORDS
#define WORDS 20
#endif

int call_from_padded_frame(void (*callee)(int), void *filler)
{
    void *volatile padding[WORDS];
    for (int i = 0; i < WORDS; i++)
        padding[i] = filler;
    callee(WORDS);
    return padding[0] != 0;
}
