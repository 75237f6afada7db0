/* What every command of `faultline` is made of: its help, its options and its exit status. */
#ifndef FAULTLINE_CLI_COMMON_COMMAND_H
#define FAULTLINE_CLI_COMMON_COMMAND_H

#include "base/error.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

enum exit_status { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* The values of an option that may be repeated, or a command's operands. Ends in NULL. */
struct argument_list {
    const char **items;
    size_t count;
};

/* Exactly one of the last four says where the option's value goes. */
struct command_option {
    const char *name;
    char letter;            /* 0 for none */
    const char *value_name; /* NULL for a flag */
    const char *help;
    bool *flag;
    const char **string;
    uint64_t *number;
    struct argument_list *list;
};

struct command {
    const char *name;
    const char *operands;                 /* as in the usage line; NULL for none */
    const char *summary;                  /* one line */
    const char *description;              /* whole lines, each ending in a newline; may be NULL */
    const char *examples;                 /* likewise */
    const struct command_option *options; /* ends in one without a name; may be NULL */
    size_t min_operands, max_operands;
    bool options_end_at_operand; /* for commands that take another command line */
    int (*run)(struct argument_list operands);
    /* Instead of all but the name and summary: the program in libexec that holds the command, so
     * that the other commands do not load its libraries. */
    const char *helper;
};

/* Parses argv, whose first element is the command's name, and runs the command or prints its help.
 * Fails if standard output could not be written. */
int command_main(const struct command *command, int argc, char **argv);

/* These print one line on stderr and return the exit status. */
int command_fail(const struct faultline_error *error);
__attribute__((format(printf, 1, 2))) int command_usage_error(const char *format, ...);

/* The --dir option, and the store that it or the environment names. */
extern const char *command_store_option;
#define COMMAND_STORE_OPTION                                                                       \
    {                                                                                              \
        "dir", 'd', "DIR", "the store (default: $FAULTLINE_DIR, or ~/.local/state/faultline)",     \
            .string = &command_store_option                                                        \
    }
bool command_store_root(char root[PATH_MAX], struct faultline_error *error);

/* Turns a REPORT operand (a file, an id, an id's prefix or "latest") into a path. */
bool command_find_report(char path[PATH_MAX], const char *operand, struct faultline_error *error);

/* The path of an installed file, from any of our programs. `directory` is FAULTLINE_BINDIR,
 * FAULTLINE_LIBDIR or FAULTLINE_HELPERDIR. */
bool command_installed_path(char path[PATH_MAX], const char *directory, const char *name,
                            struct faultline_error *error);

#endif
