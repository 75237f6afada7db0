/* Starts Faultline, tells it what the program is doing, and crashes. */
#include <faultline/faultline.h>

#include <stdio.h>
#include <string.h>

struct account {
    const char *name;
    long balance;
};

static struct account accounts[] = {{"ada", 120}, {"grace", 75}};

static struct account *find_account(const char *name)
{
    for (size_t i = 0; i < sizeof accounts / sizeof *accounts; i++)
        if (strcmp(accounts[i].name, name) == 0)
            return &accounts[i];
    return NULL;
}

static void deposit(const char *name, long amount)
{
    faultline_breadcrumb("deposit", name);
    struct account *account = find_account(name); /* which can be NULL */
    account->balance += amount;
}

int main(void)
{
    struct faultline_options options = faultline_default_options();
    options.product = "bank";
    options.version = "1.0";
    if (faultline_init(&options) != FAULTLINE_OK)
        fprintf(stderr, "no crash reports: %s\n", faultline_init_error());

    faultline_annotate("branch", "north");
    deposit("ada", 30);
    deposit("linus", 50);
    return 0;
}
