#include "unit.h"

#include "present/fields.h"
#include "present/text.h"

static void test_printable_text_spells_out_what_could_steer_a_terminal(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"", ""},
        {"std::map<int, é>::operator[] 日本", "std::map<int, é>::operator[] 日本"},
        {"a\x1b[2Jb", "a\\x1b[2Jb"},
        {"\t\r\n\x7f", "\\x09\\x0d\\x0a\\x7f"},
        {"\xc2\x9b", "\\x9b"},
        {"\xe2\x80\xae\xe2\x80\xac\xe2\x80\xa8", "\\u202e\\u202c\\u2028"},
        {"\xf3\xa0\x80\x81", "\\U000e0001"},
        {"cut \xe2\x80", "cut \xef\xbf\xbd\xef\xbf\xbd"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *printable = hf_text_printable(CASES[i][0]);
        assert_string_equal(printable, CASES[i][1]);
    }
}

static void test_markup_keeps_its_arguments_as_text(void **state) {
    (void)state;
    g_autoptr(GString) out = g_string_new(NULL);
    hf_markup(out, "<a title=\"%s\">%s %d</a>", "\"'><b>", "a&b", 3);
    assert_string_equal(out->str, "<a title=\"&quot;&apos;&gt;&lt;b&gt;\">a&amp;b 3</a>");
}

static void test_markup_spells_out_control_characters(void **state) {
    (void)state;
    g_autoptr(GString) out = g_string_new(NULL);
    /* XML allows no escape character, not even as a reference. */
    hf_markup(out, "<b>%s</b>", "\x1b\n\xc2\x9b<\xff");
    assert_string_equal(out->str, "<b>\\x1b\\x0a\\x9b&lt;\xef\xbf\xbd</b>");
}

static void test_fractions_read_as_percentages(void **state) {
    (void)state;
    assert_string_equal(hf_format_change(0.512).text, "+51%");
    assert_string_equal(hf_format_change(-0.003).text, "-0.3%");
    assert_string_equal(hf_format_change(0.0996).text, "+10%");
    assert_string_equal(hf_format_change(22087).text, "+2208700%");
    assert_string_equal(hf_format_change(-0.0).text, "0%");
    assert_string_equal(hf_format_change(NAN).text, "-");
    assert_string_equal(hf_format_share(1).text, "100%");
}

static void test_a_missing_field_is_absent_and_not_zero(void **state) {
    (void)state;
    json_auto_t *object = json_pack("{si sf sn ss}", "whole", 2, "real", 0.5, "null", "text", "a");
    assert_near(hf_field_number(object, "whole") + hf_field_number(object, "real"), 2.5, 0);
    assert_true(isnan(hf_field_number(object, "null")) && isnan(hf_field_number(NULL, "whole")));
    assert_string_equal(hf_format_metric("live_bytes", hf_field_number(object, "text")).text, "-");
    assert_string_equal(hf_field_text(object, "whole"), "");
}

static void test_times_are_utc(void **state) {
    (void)state;
    assert_string_equal(hf_format_time(1700000000.9).text, "2023-11-14 22:13:20 UTC");
    assert_string_equal(hf_format_time(1e300).text, "-");
    assert_string_equal(hf_format_time(NAN).text, "-");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_printable_text_spells_out_what_could_steer_a_terminal),
        cmocka_unit_test(test_markup_keeps_its_arguments_as_text),
        cmocka_unit_test(test_markup_spells_out_control_characters),
        cmocka_unit_test(test_fractions_read_as_percentages),
        cmocka_unit_test(test_a_missing_field_is_absent_and_not_zero),
        cmocka_unit_test(test_times_are_utc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
