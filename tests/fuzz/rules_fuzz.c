/* A store's grouping rules, read and then tried on a frame. */
#include "tests/fuzz/fuzz.h"

#include "analysis/grouping/rules.h"
#include "tests/support/folder.h"

#include <stdlib.h>
#include <string.h>

static void check_rule(struct grouping_rule *rule)
{
    struct report_module module = {.path = rule->pattern};
    struct analysis_frame named = {
        .module = &module, .function = rule->pattern, .file = rule->pattern};
    if (!rule->pattern[0] || strpbrk(rule->pattern, "\r\n") ||
        !grouping_rules_skip(&(struct grouping_rules){rule, 1}, &named))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    struct faultline_error error = {0};
    struct grouping_rules rules;
    folder_write(GROUPING_RULES_NAME, bytes, size);
    if (!grouping_rules_load(&rules, &arena, folder_root(), &error) &&
        !strstr(error.message, GROUPING_RULES_NAME))
        abort();
    for (size_t i = 0; i < rules.count; i++)
        check_rule(&rules.items[i]);
    struct report_module module = {.path = "/opt/shop/libcart.so"};
    struct analysis_frame frame = {.module = &module,
                                   .function = "Cart::add(int)",
                                   .short_name = "Cart::add",
                                   .file = "a/b.c"};
    grouping_rules_skip(&rules, &frame);
    folder_empty();
    arena_release(&arena);
    return 0;
}
