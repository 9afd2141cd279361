/* Replays inputs/NAME/. Files named bad-* must be refused, and all others accepted. */
#include "fuzz/inputs.h"
#include "unit.h"

#include <glib.h>

enum { DAMAGES = 16 };

static void test_each_seed_gets_its_answer_and_survives_damage(void **state) {
    const hf_fuzz_fn run = hf_fuzz_find(*state);
    g_autofree char *directory = g_build_filename(SEEDS, *state, NULL);
    g_autoptr(GDir) seeds = g_dir_open(directory, 0, NULL);
    assert_non_null(seeds);
    for (const char *name; (name = g_dir_read_name(seeds));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_autofree uint8_t *data = NULL;
        size_t size_bytes;
        assert_true(g_file_get_contents(path, (char **)&data, &size_bytes, NULL));
        if (run(data, size_bytes) == g_str_has_prefix(name, "bad-")) fail_msg("%s gets the wrong answer", path);
        for (size_t i = 0; i < DAMAGES; i++) {
            const size_t at = size_bytes * i / DAMAGES;
            data[at] ^= 0x41;
            run(data, size_bytes);
            data[at] ^= 0x41;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(test_each_seed_gets_its_answer_and_survives_damage, "push"),
        cmocka_unit_test_prestate(test_each_seed_gets_its_answer_and_survives_damage, "selector"),
        cmocka_unit_test_prestate(test_each_seed_gets_its_answer_and_survives_damage, "ledger"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
