#include "symbols_sample.h"

volatile int grand_total;

#ifdef WITH_DEAD_CODE
#define TIMES_4(code) code code code code
#define TIMES_1024(code) TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(code)))))

/* Once the linker drops it, its lines start at address 0 and run on into the live code. */
void never_called(void);
void never_called(void)
{
    TIMES_1024(grand_total *= 3;)
}
#endif

static APART int close_books(struct ledger *ledger, int rounds)
{
    settle(ledger, rounds);
    return audit(ledger, rounds) + 1;
}

int main(int count, char **arguments)
{
    static struct ledger ledger;
    ledger.total = &grand_total;
    ledger.owner = arguments[0];
    post(&ledger, count);
    return close_books(&ledger, count) - 2;
}
