/* Replays requests/, in which each seed has one heap profile. */
#include "fuzz/requests.h"
#include "unit.h"

static void test_a_seed_is_read_whole_and_survives_each_cut_and_damage(void **state) {
    (void)state;
    g_autoptr(GDir) seeds = g_dir_open(SEEDS, 0, NULL);
    assert_non_null(seeds);
    for (const char *name; (name = g_dir_read_name(seeds));) {
        g_autofree char *path = g_build_filename(SEEDS, name, NULL), *data = NULL;
        size_t size_bytes, count;
        hf_error error;
        assert_true(g_file_get_contents(path, &data, &size_bytes, NULL));
        if (hf_fuzz_request(&count, data, size_bytes, &error)) fail_msg("%s: %s", name, error.message);
        assert_int_equal(count, 1);
        for (size_t i = 0; i + 2 < size_bytes; i++) {
            g_autofree char *cut = g_memdup2(data, i + 1);
            hf_fuzz_request(&count, cut, i + 1, &error);
            assert_true(count == 0 || i + 3 == size_bytes);
            data[i] = (char)~data[i];
            assert_int_not_equal(hf_fuzz_request(&count, data, size_bytes, &error), HF_ERR_IO);
            data[i] = (char)~data[i];
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_seed_is_read_whole_and_survives_each_cut_and_damage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
