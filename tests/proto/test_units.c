#include "unit.h"

#include "base/units.h"

static void test_sizes_are_read_as_people_write_them(void **state) {
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } CASES[] = {{"1", 1},           {"512KiB", 524288},      {"512kib", 524288}, {"1.5 MB", 1500000},
                 {"2g", 2147483648}, {"1TiB", 1099511627776}, {"64B", 64}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        uint64_t bytes = 0;
        assert_int_equal(hf_parse_bytes(&bytes, CASES[i].text), HF_OK);
        assert_int_equal(bytes, CASES[i].bytes);
    }
    static const char *const BAD[] = {"",           "KiB", "-1", "1x", "1 2", "1.2.3", "9223372036854775808",
                                      "9999999TiB", "1e3"};
    for (size_t i = 0; i < sizeof BAD / sizeof *BAD; i++)
        if (hf_parse_bytes(&(uint64_t){0}, BAD[i]) != HF_ERR_MALFORMED) fail_msg("\"%s\" was taken", BAD[i]);
}

static void test_durations_are_read_as_people_write_them(void **state) {
    (void)state;
    static const struct {
        const char *text;
        double seconds;
    } CASES[] = {{"100ms", 0.1},  {"10s", 10},    {"10", 10},     {"1.5m", 90},
                 {"1h30m", 5400}, {"7d", 604800}, {"2w", 1209600}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        int64_t duration_ns = 0;
        assert_int_equal(hf_parse_duration(&duration_ns, CASES[i].text), HF_OK);
        assert_near(duration_ns, CASES[i].seconds * 1e9, 0.5);
    }
    static const char *const BAD[] = {"", "s", "-1s", "soon", "1h30", "99999w"};
    for (size_t i = 0; i < sizeof BAD / sizeof *BAD; i++)
        if (hf_parse_duration(&(int64_t){0}, BAD[i]) != HF_ERR_MALFORMED) fail_msg("\"%s\" was taken", BAD[i]);
}

static void test_figures_are_written_to_three_digits(void **state) {
    (void)state;
    assert_string_equal(hf_format_bytes(512).text, "512 B");
    assert_string_equal(hf_format_bytes(1536).text, "1.50 KiB");
    assert_string_equal(hf_format_bytes(768 << 20).text, "768 MiB");
    assert_string_equal(hf_format_count(9999).text, "9999");
    assert_string_equal(hf_format_count(1790000).text, "1.79 M");
    assert_string_equal(hf_format_duration(0.25).text, "250 ms");
    assert_string_equal(hf_format_duration(210).text, "3.50 min");
    assert_string_equal(hf_format_duration(20 * 86400).text, "20.0 d");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sizes_are_read_as_people_write_them),
        cmocka_unit_test(test_durations_are_read_as_people_write_them),
        cmocka_unit_test(test_figures_are_written_to_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
