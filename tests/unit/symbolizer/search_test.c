/* The test program looks itself up, in the ways that only the library's callers can ask for. */
#include "base/file.h"
#include "symbolizer/contents.h"
#include "symbolizer/debug_file.h"
#include "symbolizer/module.h"
#include "tests/support/folder.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cmocka.h>

extern const char __ehdr_start[];

static char own_path[PATH_MAX];
static uint8_t own_id[64];
static size_t own_id_size;
static const char landmark_data[32] = "landmark";

static const char *landmark(void)
{
    return landmark_data;
}

static uint64_t offset_of(uintptr_t address)
{
    return address - (uintptr_t)__ehdr_start;
}

static size_t read_id(Elf *elf, uint8_t id[64])
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    assert_in_range(size, 1, 64);
    memcpy(id, bytes, (size_t)size);
    return (size_t)size;
}

static int learn_identity(void **state)
{
    (void)state;
    assert_non_null(realpath("/proc/self/exe", own_path));
    struct symbols *symbols = symbols_open(&(struct symbols_search){0}, NULL);
    own_id_size =
        read_id(symbols_binary(symbols_module_from_file(symbols, own_path, NULL)), own_id);
    symbols_close(symbols);
    return 0;
}

static bool finds_landmark(struct symbols_search search, const char *path, size_t id_size)
{
    struct symbols *symbols = symbols_open(&search, NULL);
    struct symbols_query query = {.offset = offset_of((uintptr_t)landmark)};
    assert_true(symbols_look_up(symbols_module(symbols, path, own_id, id_size), &query, 1));
    bool found = query.frame_count == 1 && strcmp(query.frames->function, "landmark") == 0 &&
                 query.frames->function_start == query.offset;
    symbols_close(symbols);
    return found;
}

static void opens_a_path_only_if_trusted(void **state)
{
    (void)state;
    assert_true(
        finds_landmark((struct symbols_search){.trust_paths = true}, own_path, own_id_size));
    assert_false(finds_landmark((struct symbols_search){0}, own_path, own_id_size));
}

static void needs_the_whole_build_id(void **state)
{
    (void)state;
    const struct symbols_search search = {.trust_paths = true};
    assert_false(finds_landmark(search, own_path, own_id_size - 1));
    assert_false(finds_landmark(search, own_path, 0));
}

static void finds_a_module_without_an_id_by_name(void **state)
{
    (void)state;
    const struct symbols_search search = {(const char *const[]){own_path}, 1};
    assert_true(finds_landmark(search, strrchr(own_path, '/'), 0));
    assert_false(finds_landmark(search, "/another-name", 0));
}

static void reads_an_open_descriptor(void **state)
{
    (void)state;
    int fd = open(own_path, O_RDONLY);
    const struct symbols_search search = {.descriptors = &fd, .descriptor_count = 1};
    assert_true(finds_landmark(search, "/gone", own_id_size));
    assert_false(finds_landmark(search, "/gone", 0));
    assert_int_equal(close(fd), 0);
}

static void gives_bytes_and_symbols(void **state)
{
    (void)state;
    struct symbols *symbols = symbols_open(&(struct symbols_search){.trust_paths = true}, NULL);
    struct symbols_module *module = symbols_module(symbols, own_path, own_id, own_id_size);
    assert_ptr_equal(symbols_module(symbols, own_path, own_id, own_id_size), module);
    uint64_t data = offset_of((uintptr_t)landmark());
    size_t size;
    assert_string_equal((const char *)symbols_bytes(module, data, &size, NULL), "landmark");
    struct symbols_function found;
    assert_false(symbols_find_function(module, data, &found));
    assert_true(symbols_find_object(module, data + 5, &found));
    assert_string_equal(found.name, "landmark_data");
    assert_int_equal(found.offsets.start, data);
    symbols_close(symbols);
}

static void finds_the_vdso(void **state)
{
    (void)state;
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    Elf *elf = elf_memory((char *)getauxval(AT_SYSINFO_EHDR),
                          header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    uint8_t id[64];
    size_t size = read_id(elf, id);
    struct symbols *symbols = symbols_open(&(struct symbols_search){0}, NULL);
    assert_non_null(symbols_binary(symbols_module(symbols, "[vdso]", id, size)));
    symbols_close(symbols);
    elf_end(elf);
}

static void names_an_offered_image_only_if_trusted(void **state)
{
    (void)state;
    struct file_view file;
    assert_true(file_map(own_path, &file, NULL));
    for (int trusted = 0; trusted <= 1; trusted++) {
        struct symbols *symbols =
            symbols_open(&(struct symbols_search){.trust_paths = trusted}, NULL);
        struct symbols_module *same = symbols_module(symbols, "[vdso]", own_id, own_id_size);
        struct symbols_module *other = symbols_module(symbols, "[vdso]", own_id, own_id_size - 1);
        symbols_offer_image(same, file.bytes, file.size);
        symbols_offer_image(other, file.bytes, file.size);
        struct symbols_function found;
        uint64_t offset = offset_of((uintptr_t)landmark);
        assert_int_equal(symbols_find_function(same, offset, &found), trusted);
        assert_false(symbols_find_function(other, offset, &found));
        symbols_close(symbols);
    }
    file_unmap(&file);
}

static void uses_the_index_beside_a_debug_file(void **state)
{
    (void)state;
    const char *root = folder_root();
    char folder[PATH_MAX], path[PATH_MAX], index[PATH_MAX];
    struct debug_file_identity identity;
    assert_true(debug_file_identify(own_path, &identity, NULL));
    assert_true(identity.has_dwarf && identity.has_symtab && identity.has_code);
    text_print(folder, sizeof folder, "%s/.build-id/%.*s", root, 2, identity.build_id.hex);
    text_print(path, sizeof path, "%s/%s.debug", folder, identity.build_id.hex + 2);
    text_print(index, sizeof index, "%s" DEBUG_FILE_INDEX_SUFFIX, path);
    const struct symbols_search search = {.build_id_folder = root};
    assert_true(file_make_directories(folder, NULL) && symlink(own_path, path) == 0);
    assert_true(debug_file_index(&search, own_path, index, NULL));

    assert_true(finds_landmark(search, "/gone", own_id_size));
    struct symbols *symbols = symbols_open(&search, NULL);
    struct symbols_module *module = symbols_module(symbols, "/gone", own_id, own_id_size);
    struct symbols_query query = {.offset = offset_of((uintptr_t)landmark)};
    assert_true(symbols_look_up(module, &query, 1) && query.frames->line > 0);
    assert_null(module->units.dwarf);
    symbols_close(symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opens_a_path_only_if_trusted),
        cmocka_unit_test(needs_the_whole_build_id),
        cmocka_unit_test(finds_a_module_without_an_id_by_name),
        cmocka_unit_test(reads_an_open_descriptor),
        cmocka_unit_test(gives_bytes_and_symbols),
        cmocka_unit_test(finds_the_vdso),
        cmocka_unit_test(uses_the_index_beside_a_debug_file),
        cmocka_unit_test(names_an_offered_image_only_if_trusted),
    };
    return cmocka_run_group_tests(tests, learn_identity, NULL);
}
