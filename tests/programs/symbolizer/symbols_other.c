#include "symbols_sample.h"

static volatile int complaints;

APART void complain(int code)
{
    complaints += code;
}

APART int audit(struct ledger *ledger, int rounds)
{
    settle(ledger, rounds * 2);
    return ledger->entries[0] == 0;
}
