#include "analysis/grouping/rules.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { RULE_LIMIT = 1000, RULES_SIZE_LIMIT = 256 * KIB };

static const char spaces[] = " \t";
static const char byte_order_mark[] = "\xef\xbb\xbf";

/* Leaves NULL after the last. */
static char *next_line(char **text)
{
    bool has_crlf = strncmp(*text + strcspn(*text, "\r\n"), "\r\n", 2) == 0;
    char *line = strsep(text, "\r\n");
    if (has_crlf)
        ++*text;
    return line;
}

static char *next_word(char **line)
{
    char *word = *line + strspn(*line, spaces), *end = word + strcspn(word, spaces);
    *line = end + (*end != '\0');
    *end = '\0';
    return word;
}

/* The rest of a line, without a comment, the spaces around it or quotes. */
static char *read_pattern(char *line)
{
    line += strspn(line, spaces);
    char *end = line;
    while (*end && !(*end == '#' && (end == line || strchr(spaces, end[-1]))))
        end++;
    while (end > line && strchr(spaces, end[-1]))
        end--;
    if (end - line >= 2 && strchr("\"'", *line) && end[-1] == *line) {
        line++;
        end--;
    }
    *end = '\0';
    return line;
}

/* The commas of one name are between brackets, or are an operator. */
static bool is_list(const char *pattern)
{
    unsigned depth = 0;
    for (const char *at = pattern; *at; at++) {
        if (strncmp(at, "operator,", strlen("operator,")) == 0)
            at += strlen("operator");
        else if (strchr("(<[", *at))
            depth++;
        else if (strchr(")>]", *at) && depth > 0)
            depth--;
        else if (*at == ',' && depth == 0)
            return true;
    }
    return false;
}

static const char *drop_empty_parentheses(struct arena *arena, const char *pattern)
{
    const char *open = strrchr(pattern, '(');
    return open && strcmp(open, "()") == 0 ? arena_copy(arena, pattern, (size_t)(open - pattern))
                                           : pattern;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(struct grouping_rules *rules, struct arena *arena, char *line)
{
    static const char *const targets[RULE_TARGET_COUNT] = {"function", "module", "file"};
    const char *action = next_word(&line);
    if (action[0] == '\0' || action[0] == '#')
        return NULL;
    if (strcasecmp(action, "skip") != 0)
        return "a rule begins with \"skip\"";
    const char *word = next_word(&line);
    struct grouping_rule rule = {0, read_pattern(line)};
    while (rule.target < RULE_TARGET_COUNT && strcasecmp(word, targets[rule.target]) != 0)
        rule.target++;
    if (rule.target == RULE_TARGET_COUNT)
        return "\"skip\" must be followed by \"function\", \"module\" or \"file\"";
    if (rule.pattern[0] == '\0')
        return "the name or pattern to skip is missing";
    if (is_list(rule.pattern))
        return "a rule takes one name or pattern, so give each a line of its own";
    if (rules->count == RULE_LIMIT)
        return "there are more than 1000 rules";
    rule.short_pattern = drop_empty_parentheses(arena, rule.pattern);
    if (!rule.short_pattern || !ARENA_APPEND(arena, rules->items, rules->count))
        return "out of memory";
    rules->items[rules->count - 1] = rule;
    rules->stamp = text_hash(rules->stamp, targets[rule.target], strlen(targets[rule.target]));
    rules->stamp = text_hash(rules->stamp, rule.pattern, strlen(rule.pattern) + 1);
    return NULL;
}

static bool parse_file(struct grouping_rules *rules, struct arena *arena, const char *path,
                       struct file_view file, struct faultline_error *error)
{
    if (file.size > RULES_SIZE_LIMIT)
        return error_set(error, FAULTLINE_ERROR_LIMIT, "%s is larger than 256 KiB", path);
    char *text = arena_copy(arena, file.size ? file.bytes : (const uint8_t *)"", file.size);
    if (!text)
        return error_out_of_memory(error);
    if (strlen(text) != file.size)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is not UTF-8 text", path);
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    bool valid = true;
    for (unsigned number = 1; text; number++) {
        const char *problem = parse_line(rules, arena, next_line(&text));
        if (problem && valid)
            valid =
                error_set(error, FAULTLINE_ERROR_FORMAT, "%s, line %u: %s", path, number, problem);
    }
    return valid;
}

bool grouping_rules_load(struct grouping_rules *rules, struct arena *arena, const char *store,
                         struct faultline_error *error)
{
    *rules = (struct grouping_rules){.stamp = GROUPING_VERSION};
    char path[PATH_MAX];
    struct stat status;
    /* A folder of that name is a program's. */
    if (!store || !text_print(path, sizeof path, "%s/" GROUPING_RULES_NAME, store) ||
        stat(path, &status) != 0 || S_ISDIR(status.st_mode))
        return true;
    struct file_view file;
    if (!file_map(path, &file, error))
        return false;
    bool valid = parse_file(rules, arena, path, file, error);
    file_unmap(&file);
    return valid;
}

/* A name such as "operator[]" is not meant as a pattern. */
static bool matches(const char *pattern, const char *name)
{
    return name && (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0);
}

/* The whole of a path, or what follows any of its slashes. */
static bool matches_path(const char *pattern, const char *path)
{
    for (; path; path = strchr(path, '/')) {
        if (matches(pattern, path) || (*path == '/' && matches(pattern, ++path)))
            return true;
    }
    return false;
}

static bool rule_matches(const struct grouping_rule *rule, const struct analysis_frame *frame)
{
    if (rule->target == RULE_FUNCTION)
        return matches(rule->pattern, frame->short_name) ||
               matches(rule->pattern, frame->function) ||
               matches(rule->short_pattern, frame->short_name);
    if (rule->target == RULE_MODULE)
        return frame->module && matches_path(rule->pattern, frame->module->path);
    return matches_path(rule->pattern, frame->file);
}

bool grouping_rules_skip(const struct grouping_rules *rules, const struct analysis_frame *frame)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (rule_matches(&rules->items[i], frame))
            return true;
    }
    return false;
}
