#include <glib.h>

#include "symbols/names.h"
#include "unit.h"

static void expect_name(const char *symbol, const char *expected) {
    g_autofree char *name = hf_name_of_symbol(symbol);
    assert_string_equal(name, expected);
}

static void test_names_lose_suffixes_and_versions(void **state) {
    (void)state;
    expect_name("grow.isra.0", "grow");
    expect_name("grow.constprop.3.cold", "grow");
    expect_name("grow.part.0.lto_priv.1", "grow");
    expect_name("grow.llvm.8123987123", "grow");
    expect_name("memcpy@@GLIBC_2.14", "memcpy");
    expect_name("_ZN4shop4growEm.cold.2", "shop::grow");
    expect_name("runtime.mallocgc", "runtime.mallocgc");
    expect_name("i", "i");
    expect_name("_Zbroken", "_Zbroken");
}

static void test_cxx_names_keep_template_arguments_only(void **state) {
    (void)state;
    expect_name("_ZNSt6vectorIiSaIiEE7reserveEm", "std::vector<int, std::allocator<int> >::reserve");
    expect_name("_Z4makeIlEPT_i", "make<long>");
    expect_name("_ZNK4shop4Cart4nameB5cxx11Ev", "shop::Cart::name");
    expect_name("_ZN4shop4CartclEi", "shop::Cart::operator()");
    expect_name("_ZN12_GLOBAL__N_14growEv", "(anonymous namespace)::grow");
    expect_name("_ZN4shop12_GLOBAL__N_14growEv", "shop::(anonymous namespace)::grow");
    expect_name("_ZZN4shop3runEPFviEENKUliE0_clEi", "shop::run::{lambda}::operator()");
    expect_name("_ZNSt8functionIFviEEC2Ev", "std::function<void (int)>::function");
    expect_name("_ZThn8_N4shop4Cart3addEi", "non-virtual thunk to shop::Cart::add");
    expect_name("_Znwm", "operator new");
}

static void test_a_long_template_name_is_demangled(void **state) {
    (void)state;
    g_autoptr(GString) symbol = g_string_new("_Z4makeI");
    for (int i = 0; i < 300; i++) g_string_append(symbol, "5Thing");
    g_autofree char *name = hf_name_of_symbol(g_string_append(symbol, "Evv")->str);
    assert_true(g_str_has_prefix(name, "make<Thing, Thing, "));
}

static void test_rust_names_lose_their_hashes(void **state) {
    (void)state;
    expect_name("_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE.llvm.77", "alloc::raw_vec::finish_grow");
    expect_name("_ZN5alloc3vec16Vec$LT$T$C$A$GT$4push17h0123456789abcdefE", "alloc::vec::Vec<T,A>::push");
    expect_name("_RNvNtCs1234_4shop4cart3add", "shop::cart::add");
}

static void test_text_is_made_valid_and_cut_between_characters(void **state) {
    (void)state;
    g_autofree char *repaired = hf_text_within("a\xff", SIZE_MAX, 10);
    assert_string_equal(repaired, "a\xef\xbf\xbd");
    g_autofree char *cut = hf_text_within("a\xc3\xa9\xc3\xa9", SIZE_MAX, 4);
    assert_string_equal(cut, "a\xc3\xa9");
    g_autofree char *unterminated = hf_text_within("abcdef", 3, 3);
    assert_string_equal(unterminated, "abc");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names_lose_suffixes_and_versions),
        cmocka_unit_test(test_cxx_names_keep_template_arguments_only),
        cmocka_unit_test(test_a_long_template_name_is_demangled),
        cmocka_unit_test(test_rust_names_lose_their_hashes),
        cmocka_unit_test(test_text_is_made_valid_and_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
