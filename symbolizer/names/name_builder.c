#include "symbolizer/names/name_builder.h"

#include "base/macros.h"

#include <ctype.h>
#include <string.h>

enum { NESTING_LIMIT = 16 };

static const char anonymous_namespace[] = "(anonymous namespace)";

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

static bool equals(const char *part, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(part, word, length) == 0;
}

void name_builder_add_closure(struct name_builder *builder)
{
    builder->in_closure = true;
}

void name_builder_add(struct name_builder *builder, const char *part, size_t length)
{
    if (length == 0 || equals(part, length, anonymous_namespace))
        return;
    /* Clang calls the lambdas of a file $_0, $_1 and so on, and GCC its unnamed types ._anon_0. */
    if (starts_with(part, part + length, "$_") || starts_with(part, part + length, "._")) {
        name_builder_add_closure(builder);
        return;
    }
    /* The last two are what a lambda becomes as a function pointer, in GCC and in Clang. */
    if (builder->in_closure && (equals(part, length, "operator()") ||
                                equals(part, length, "_FUN") || equals(part, length, "__invoke")))
        return;
    builder->in_closure = false;
    if (builder->text.length > 0)
        text_append_string(&builder->text, "::");
    text_append(&builder->text, part, length);
}

const char *name_builder_finish(const struct name_builder *builder, struct arena *arena)
{
    if (builder->text.length == 0)
        return builder->in_closure ? "{lambda}" : NULL;
    return arena_copy(arena, builder->text.bytes, builder->text.length);
}

/* Returns what follows the bracket that closes the one at `at`. Inside parentheses an angle bracket
 * may be a comparison, and the one in Rust's "->" closes nothing. */
static const char *skip_brackets(const char *at, const char *end)
{
    int round = 0, other = 0;
    do {
        if (*at == '(' || *at == ')')
            round += *at == '(' ? 1 : -1;
        else if (starts_with(at, end, "->"))
            at++;
        else if (round == 0)
            other += (strchr("<[{", *at) != NULL) - (strchr(">]}", *at) != NULL);
    } while (++at < end && (round > 0 || other > 0));
    return at;
}

static const char *skip_identifier(const char *at, const char *end)
{
    while (at < end && !strchr(" :<([{", *at))
        at++;
    return at;
}

/* The first `word` outside brackets, or NULL. */
static const char *find_word(const char *at, const char *end, const char *word)
{
    while (at < end && !starts_with(at, end, word))
        at = strchr("<([{", *at) ? skip_brackets(at, end) : at + 1;
    return at < end ? at : NULL;
}

/* `at` follows the keyword. Returns what follows the operator. */
static const char *parse_operator(struct name_builder *builder, const char *at, const char *end)
{
    /* A longer one comes before those that it begins with. */
    static const char symbols[][4] = {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
                                      ">>", "->", "<=",  ">=",  "<",   ">"};
    char buffer[SHORT_NAME_SIZE];
    struct text name = TEXT_IN(buffer);
    text_append_string(&name, "operator");
    size_t length = 0;
    for (size_t i = 0; i < COUNT(symbols) && length == 0; i++)
        length = starts_with(at, end, symbols[i]) ? strlen(symbols[i]) : 0;
    text_append(&name, at, length);
    /* The others have no brackets of their own, but a conversion's type may have arguments. */
    for (at += length; length == 0 && at < end && *at != '(';) {
        if (*at == '<' || starts_with(at, end, "[abi:"))
            at = skip_brackets(at, end);
        else if (starts_with(at, end, " []") || (*at == ' ' && at[-1] == '"'))
            at++; /* GCC's DWARF has "new []", and the demangler a space in a literal's operator */
        else
            text_append(&name, at++, 1);
    }
    name_builder_add(builder, buffer, name.length);
    return starts_with(at, end, " <") ? at + 1 : at;
}

static void parse_path(struct name_builder *builder, const char *at, const char *end,
                       unsigned depth);

static const char *append_rust_indirection(struct text *text, const char *at, const char *end)
{
    static const char *const prefixes[] = {"&mut ", "&", "*const ", "*mut "};
    for (size_t i = 0; i < COUNT(prefixes);) {
        if (starts_with(at, end, prefixes[i])) {
            text_append_string(text, prefixes[i]);
            at += strlen(prefixes[i]);
            i = 0;
        } else {
            i++;
        }
    }
    return at;
}

/* One mangling has a type's parameters where the other has its arguments, so both are left out.
 * That includes the elements of a slice, an array or a tuple. */
static void append_rust_type(struct text *text, const char *at, const char *end, unsigned depth)
{
    char buffer[SHORT_NAME_SIZE];
    struct name_builder type = {TEXT_IN(buffer)};
    at = append_rust_indirection(text, at, end);
    if (at < end && (isalpha((unsigned char)*at) || *at == '_'))
        parse_path(&type, at, end, depth + 1);
    else if (starts_with(at, end, "["))
        text_append_string(&type.text, find_word(at + 1, end, ";") ? "[_; _]" : "[_]");
    else if (starts_with(at, end, "(") && find_word(at + 1, end, ","))
        text_append_string(&type.text, "(..)");
    else
        text_append(&type.text, at, (size_t)(end - at));
    text_append_string(text, buffer);
}

/* Rust's two manglings give `<Type as Trait>` or `module::<impl Trait for Type>`, and without a
 * trait `<Type>` or `module::<impl Type>`. This takes what is inside the brackets. */
static void parse_rust_impl(struct name_builder *builder, const char *at, const char *end,
                            unsigned depth)
{
    bool trait_first = starts_with(at, end, "impl ");
    const char *separator = trait_first ? " for " : " as ";
    at += trait_first ? strlen("impl ") : 0;
    const char *middle = find_word(at, end, separator);
    struct text *text = &builder->text;
    *text = text_begin(text->bytes, text->capacity);
    if (!middle) {
        append_rust_type(text, at, end, depth);
        return;
    }
    const char *starts[] = {at, middle + strlen(separator)}, *ends[] = {middle, end};
    if (builder->omits_self_type) {
        append_rust_type(text, starts[!trait_first], ends[!trait_first], depth);
        return;
    }
    text_append_string(text, "<");
    append_rust_type(text, starts[trait_first], ends[trait_first], depth);
    text_append_string(text, " as ");
    append_rust_type(text, starts[!trait_first], ends[!trait_first], depth);
    text_append_string(text, ">");
}

static bool is_operator(const char *at, const char *end)
{
    size_t length = strlen("operator");
    return starts_with(at, end, "operator") && at + length < end &&
           strchr(" \"()[]<>+-*/%^&|~!=,", at[length]);
}

/* Returns what follows one scope's name, which is its arguments if it has any. */
static const char *parse_scope(struct name_builder *builder, const char *at, const char *end,
                               unsigned depth)
{
    if (is_operator(at, end))
        return parse_operator(builder, at + strlen("operator"), end);
    if (!strchr("<([{", *at)) {
        const char *next = skip_identifier(at + 1, end);
        name_builder_add(builder, at, (size_t)(next - at));
        return next;
    }
    const char *next = skip_brackets(at, end);
    if (*at == '{' || starts_with(at, end, "<lambda"))
        name_builder_add_closure(builder);
    else if (*at == '<' && next - at > 2 &&
             (builder->text.length == 0 || starts_with(at, end, "<impl ")))
        parse_rust_impl(builder, at + 1, next - 1, depth);
    return next;
}

static const char *skip_arguments(const char *at, const char *end)
{
    while (at < end && strchr("<([", *at)) {
        bool has_parameters = *at == '(';
        at = skip_brackets(at, end);
        while (has_parameters && at < end && !strchr(":[", *at))
            at++; /* const, & and the like */
    }
    return at;
}

static void parse_path(struct name_builder *builder, const char *at, const char *end,
                       unsigned depth)
{
    const struct name_builder outer = *builder;
    while (at < end && depth < NESTING_LIMIT) {
        if (starts_with(at, end, "decltype ("))
            at = skip_brackets(at + strlen("decltype "), end);
        else
            at = skip_arguments(parse_scope(builder, at, end, depth), end);
        if (starts_with(at, end, "::")) {
            at += 2;
            continue;
        }
        const char *space = memchr(at, ' ', (size_t)(end - at));
        if (!space || space + 1 == end)
            return;
        /* That was a return type, or a phrase such as "virtual thunk to". */
        *builder = outer;
        builder->text.bytes[outer.text.length] = '\0';
        at = space + 1;
    }
}

void name_builder_parse(struct name_builder *builder, const char *name)
{
    parse_path(builder, name, name + strlen(name), 0);
}
