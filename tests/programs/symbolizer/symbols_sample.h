/* Code with inlined calls, shared by two units so that dwz and LTO have something to merge. It
 * needs no C library, so it builds for any CPU. */
#ifndef SYMBOLS_SAMPLE_H
#define SYMBOLS_SAMPLE_H

#define INLINED static inline __attribute__((always_inline))
#define APART __attribute__((noinline))

struct ledger {
    int entries[16];
    volatile int *total;
    const char *owner, *currency;
    struct ledger *parent, *next;
};

int audit(struct ledger *ledger, int rounds);
__attribute__((cold)) void complain(int code);

INLINED void post(struct ledger *ledger, int amount)
{
    *ledger->total += amount;
}

INLINED void settle(struct ledger *ledger, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        if (ledger->entries[i & 15] < 0)
            complain(i);
        post(ledger, ledger->entries[i & 15]);
    }
}

#endif
