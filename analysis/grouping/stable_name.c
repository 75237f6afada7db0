#include "analysis/grouping/stable_name.h"

#include "base/macros.h"
#include "base/text.h"

#include <string.h>

static void drop_suffixes(char *name)
{
    static const char clones[][12] = {".cold",     ".isra",  ".constprop", ".part.",
                                      ".lto_priv", ".llvm.", ".localalias"};
    for (size_t i = 0; i < COUNT(clones); i++) {
        char *suffix = strstr(name, clones[i]);
        if (suffix)
            *suffix = '\0';
    }
    char *colon = strrchr(name, ':');
    if (colon && colon > name && colon[1] == 'h' && strlen(colon + 2) == 16 &&
        strspn(colon + 2, "0123456789abcdef") == 16)
        colon[-1] = '\0';
}

/* It stops at an operator, whose own brackets need not balance. */
static void append_outside_brackets(struct text *text, const char *name)
{
    unsigned depth = 0;
    for (const char *at = name; *at; at++) {
        if (strchr("(<{[", *at)) {
            depth++;
        } else if (depth > 0) {
            depth -= strchr(")>}]", *at) != NULL;
        } else if (*at != ' ') {
            text_append(text, at, 1);
        } else if (at > name && at[-1] == ')') {
            return; /* "const" or "[clone ...]" follows */
        } else {
            *text = text_begin(text->bytes, text->capacity); /* that was the return type */
        }
        if (depth == 0 && text_ends_with(text->bytes, "operator") && strchr("(<>[ ", at[1]))
            return;
    }
}

const char *stable_name(const char *name, char buffer[STABLE_NAME_SIZE])
{
    struct text text = text_begin(buffer, STABLE_NAME_SIZE);
    bool is_cxx = name[0] != '<' && strpbrk(name, "(<");
    if (is_cxx)
        append_outside_brackets(&text, name);
    else
        text_append_string(&text, name);
    drop_suffixes(buffer);
    /* An anonymous namespace or a lambda has left a scope without a name. */
    bool is_local = is_cxx && (strncmp(buffer, "::", 2) == 0 || strstr(buffer, "::::"));
    return is_local ? strrchr(buffer, ':') + 1 : buffer;
}
