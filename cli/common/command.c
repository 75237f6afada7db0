#include "cli/common/command.h"

#include "base/text.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPTION_LIMIT = 32, FIRST_LONG_OPTION = 256, HELP_OPTION = 'h', KEEP_PARSING = -1 };

static const char *current_name = "";

int command_fail(const struct faultline_error *error)
{
    fprintf(stderr, "faultline: %s\n", error->message);
    return EXIT_FAILED;
}

int command_usage_error(const char *format, ...)
{
    char message[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct faultline_error error;
    error_set(&error, FAULTLINE_ERROR_ARGUMENT, "%s (see 'faultline %s%s--help')", message,
              current_name, current_name[0] ? " " : "");
    command_fail(&error);
    return EXIT_USAGE;
}

static void print_option(const struct command_option *option)
{
    char form[64];
    snprintf(form, sizeof form, "%s%c%s--%s %s", option->letter ? "-" : " ",
             option->letter ? option->letter : ' ', option->letter ? ", " : "  ", option->name,
             option->value_name ? option->value_name : "");
    printf("  %-26s %s\n", form, option->help);
}

static int print_help(const struct command *command)
{
    const char *operands = command->operands ? command->operands : "";
    printf("Usage: faultline %s [OPTION]...%s%s\n%s\n", command->name, operands[0] ? " " : "",
           operands, command->summary);
    if (command->description)
        printf("\n%s", command->description);
    printf("\nOptions:\n");
    for (const struct command_option *option = command->options; option && option->name; option++)
        print_option(option);
    print_option(&(struct command_option){"help", HELP_OPTION, NULL, "print this help"});
    if (command->examples)
        printf("\nExamples:\n");
    for (const char *line = command->examples; line && *line; line = strchr(line, '\n') + 1) {
        line += strspn(line, " ");
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
    }
    return EXIT_OK;
}

static int store_value(const struct command_option *option, const char *value, int argc)
{
    if (option->flag) {
        *option->flag = true;
    } else if (option->string) {
        *option->string = value;
    } else if (option->number) {
        const char *end = value + strlen(value), *at = value;
        if (!text_parse_number(&at, end, 10, option->number) || at != end)
            return command_usage_error("--%s takes a whole number, not '%s'", option->name, value);
    } else {
        struct argument_list *list = option->list;
        if (!list->items && !(list->items = calloc((size_t)argc + 1, sizeof *list->items)))
            return command_fail(&(struct faultline_error){.message = "out of memory"});
        list->items[list->count++] = value;
    }
    return KEEP_PARSING;
}

struct getopt_tables {
    struct option names[OPTION_LIMIT + 2];
    char letters[2 * OPTION_LIMIT + 4];
};

static void build_tables(const struct command *command, struct getopt_tables *tables)
{
    struct text letters = TEXT_IN(tables->letters);
    text_format(&letters, "%s:%c", command->options_end_at_operand ? "+" : "", HELP_OPTION);
    int count = 0;
    for (const struct command_option *option = command->options; option && option->name; option++) {
        int code = option->letter ? option->letter : FIRST_LONG_OPTION + count;
        tables->names[count++] = (struct option){option->name, !option->flag, NULL, code};
        if (option->letter)
            text_format(&letters, "%c%s", option->letter, option->flag ? "" : ":");
    }
    tables->names[count] = (struct option){"help", no_argument, NULL, HELP_OPTION};
}

/* An option's value may be a URL with a key in it. */
static int refuse_option(const char *problem, const char *argument)
{
    if (optopt > 0 && optopt < FIRST_LONG_OPTION && strncmp(argument, "--", 2) != 0)
        return command_usage_error("%s '-%c'", problem, optopt);
    return command_usage_error("%s '%.*s'", problem, (int)strcspn(argument, "="), argument);
}

static int parse_options(const struct command *command, int argc, char **argv)
{
    struct getopt_tables tables = {0};
    build_tables(command, &tables);
    int status = KEEP_PARSING;
    for (int code; status == KEEP_PARSING &&
                   (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
        if (code == HELP_OPTION)
            return print_help(command);
        if (code == ':' || code == '?')
            return refuse_option(code == ':' ? "a value must follow" : "unknown option",
                                 argv[optind - 1]);
        for (size_t i = 0; command->options && command->options[i].name; i++)
            if (tables.names[i].val == code)
                status = store_value(&command->options[i], optarg, argc);
    }
    return status;
}

static int run(const struct command *command, struct argument_list operands)
{
    if (operands.count < command->min_operands)
        return command_usage_error("%s needs %s", command->name, command->operands);
    if (operands.count > command->max_operands)
        return command_usage_error("too many arguments for %s", command->name);
    return command->run(operands);
}

int command_main(const struct command *command, int argc, char **argv)
{
    current_name = command->name;
    int status = parse_options(command, argc, argv);
    if (status == KEEP_PARSING)
        status = run(command,
                     (struct argument_list){(const char **)argv + optind, (size_t)(argc - optind)});
    errno = EIO;
    if ((fflush(stdout) == 0 && !ferror(stdout)) || status != EXIT_OK)
        return status;
    struct faultline_error error;
    error_from_errno(&error, "cannot write the output");
    return command_fail(&error);
}
