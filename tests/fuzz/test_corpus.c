/* Replays corpus/FORMAT/. Files named bad-* must be refused, and all others imported. */
#include "fuzz/import.h"
#include "unit.h"

enum { CUTS = 32, DAMAGES = 64 };

typedef void (*check_fn)(const hf_reader *reader, const char *path, char *data, size_t size_bytes);

static void check_format(const char *format, check_fn check) {
    const hf_reader *reader;
    hf_error error;
    if (hf_import_find_reader(&reader, format, &error)) fail_msg("%s", error.message);
    g_autofree char *directory = g_build_filename(CORPUS, format, NULL);
    g_autoptr(GDir) seeds = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(seeds));) {
        g_autofree char *path = g_build_filename(directory, name, NULL), *data = NULL;
        size_t size_bytes;
        assert_true(g_file_get_contents(path, &data, &size_bytes, NULL));
        check(reader, path, data, size_bytes);
    }
}

static void check_corpus(check_fn check) {
    g_autoptr(GDir) formats = g_dir_open(CORPUS, 0, NULL);
    assert_non_null(formats);
    for (const char *format; (format = g_dir_read_name(formats));) check_format(format, check);
}

static void check_whole(const hf_reader *reader, const char *path, char *data, size_t size_bytes) {
    const bool is_bad = g_str_has_prefix(strrchr(path, '/'), "/bad-");
    const hf_reader *const choices[] = {reader, NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        hf_error error;
        const hf_status status = hf_fuzz_import(choices[i], data, size_bytes, &error);
        if (is_bad == !status) fail_msg("%s: %s", path, status ? error.message : "it was imported");
    }
}

static void check_harmed(const hf_reader *reader, const char *path, char *data, size_t size_bytes) {
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(strrchr(path, '/')));
    hf_error error;
    for (size_t i = 0; i < CUTS; i++)
        assert_int_not_equal(hf_fuzz_import(reader, data, size_bytes * i / CUTS, &error), HF_ERR_IO);
    for (size_t i = 0; size_bytes && i < DAMAGES; i++) {
        char *at = data + g_rand_int(random) % size_bytes;
        const char before = *at;
        *at = (char)g_rand_int(random);
        assert_int_not_equal(hf_fuzz_import(reader, data, size_bytes, &error), HF_ERR_IO);
        *at = before;
    }
}

static void test_each_seed_reads_alike_by_name_and_by_content(void **state) {
    (void)state;
    check_corpus(check_whole);
}

static void test_a_cut_or_damaged_seed_gives_a_valid_push_or_a_cause(void **state) {
    (void)state;
    check_corpus(check_harmed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_seed_reads_alike_by_name_and_by_content),
        cmocka_unit_test(test_a_cut_or_damaged_seed_gives_a_valid_push_or_a_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
