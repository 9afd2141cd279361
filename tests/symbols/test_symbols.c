/* The fixtures print their own return addresses and lines, which are the truth here. */
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/name_table.h"
#include "symbols/worker.h"
#include "unit.h"

typedef struct {
    uint64_t address;
    uint32_t line;
} site;

static char *scratch;

/* Runs in the scratch directory, with the fixtures' directory as $1. Returns what it printed. */
static char *shell(const char *script) {
    char *output;
    int status;
    const char *argv[] = {"sh", "-ec", script, "sh", FIXTURES, NULL};
    assert_true(
        g_spawn_sync(scratch, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, &status, NULL));
    assert_int_equal(status, 0);
    return output;
}

static site site_in(const char *fixture, const char *label) {
    g_autofree char *script = g_strdup_printf("\"$1\"/%s | sed -n 's/^%s //p'", fixture, label);
    g_autofree char *output = shell(script);
    char *rest;
    const uint64_t address = strtoull(output, &rest, 16);
    assert_true(address);
    return (site){address, (uint32_t)strtoul(rest, NULL, 10)};
}

static hf_symbols *open_symbols(const char *dir, const char *name) {
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autofree char *debug_dir = g_build_filename(scratch, "debug", NULL);
    const hf_symbols_source source = {open(path, O_RDONLY), path, (const char *[]){debug_dir, NULL}, false};
    hf_symbols *symbols;
    assert_int_equal(hf_symbols_open(&symbols, &source, NULL), HF_OK);
    close(source.fd);
    return symbols;
}

/* `expected` is the functions, innermost first, joined by " < ". A line of zero expects no file either. */
static void expect_frames(hf_symbols *symbols, site at, const char *expected) {
    hf_source_frame frames[HF_MAX_INLINE_DEPTH];
    const size_t count = hf_symbols_lookup(symbols, at.address, frames);
    g_autoptr(GString) names = g_string_new("");
    for (size_t i = 0; i < count; i++) g_string_append_printf(names, "%s%s", i ? " < " : "", frames[i].function);
    assert_string_equal(names->str, expected);
    if (count) assert_int_equal(frames[0].line, at.line);
    for (size_t i = 0; i < count; i++) assert_int_equal(strstr(frames[i].file, "sites.") != NULL, at.line != 0);
}

static const struct {
    const char *label, *function, *inlined_into;
} CXX_SITES[] = {
    {"member", "shop::Cart<long>::add", " < shop::restock < shop::checkout"},
    {"constructor", "shop::(anonymous namespace)::Shelf::Shelf", " < shop::checkout"},
    {"static_template", "shop::pick<unsigned long>", " < shop::checkout"},
    {"lambda", "shop::checkout::{lambda}::operator()", " < shop::checkout"},
    {"plain", "shop::checkout", ""},
    {"extern_c", "shop_exported", ""},
};

static void expect_cxx_sites(const char *fixture, bool inlined, bool has_lines) {
    print_message("%s\n", fixture);
    hf_symbols *symbols = open_symbols(FIXTURES, fixture);
    for (size_t i = 0; i < G_N_ELEMENTS(CXX_SITES); i++) {
        site at = site_in(fixture, CXX_SITES[i].label);
        at.line *= has_lines;
        g_autofree char *expected = g_strconcat(CXX_SITES[i].function, inlined ? CXX_SITES[i].inlined_into : "", NULL);
        expect_frames(symbols, at, expected);
    }
    hf_symbols_free(symbols);
}

static void test_inlined_frames_are_right_for_every_toolchain(void **state) {
    (void)state;
    const char *fixtures[] = {"sites_gcc",       "sites_gcc_lto", "sites_gcc_fixed",
                              "sites_gcc_split", "sites_clang",   "sites_clang_lto"};
    for (size_t i = 0; i < G_N_ELEMENTS(fixtures); i++) expect_cxx_sites(fixtures[i], true, true);
}

static void test_names_are_the_same_when_not_inlined_and_without_dwarf(void **state) {
    (void)state;
    expect_cxx_sites("sites_gcc_outlined", false, true);
    expect_cxx_sites("sites_clang_outlined", false, true);
    expect_cxx_sites("sites_gcc_plain", false, false);
}

static void test_a_caller_is_placed_at_the_inlined_call(void **state) {
    (void)state;
    const char *fixtures[] = {"sites_gcc", "sites_gcc_lto", "sites_clang"};
    for (size_t i = 0; i < G_N_ELEMENTS(fixtures); i++) {
        hf_symbols *symbols = open_symbols(FIXTURES, fixtures[i]);
        hf_source_frame frames[HF_MAX_INLINE_DEPTH];
        assert_int_equal(hf_symbols_lookup(symbols, site_in(fixtures[i], "member").address, frames), 3);
        assert_int_equal(frames[1].line, site_in(fixtures[i], "caller_of_member").line);
        hf_symbols_free(symbols);
    }
}

static void test_rust_frames_in_both_manglings(void **state) {
    (void)state;
    hf_symbols *legacy = open_symbols(FIXTURES, "sites_rust"), *v0 = open_symbols(FIXTURES, "sites_rust_v0");
    expect_frames(legacy, site_in("sites_rust", "plain"), "sites::shop::checkout");
    expect_frames(v0, site_in("sites_rust_v0", "member"), "<sites::shop::Cart>::add < sites::shop::checkout");
    hf_symbols_free(legacy);
    hf_symbols_free(v0);
}

static void test_a_stripped_file_names_only_what_it_exports(void **state) {
    (void)state;
    g_free(shell("strip -o stripped \"$1\"/sites_gcc; strip -o bare \"$1\"/sites_gcc_outlined"));
    hf_symbols *exporting = open_symbols(scratch, "stripped"), *bare = open_symbols(scratch, "bare");
    expect_frames(exporting, (site){site_in("sites_gcc", "member").address, 0}, "shop::checkout");
    expect_frames(bare, site_in("sites_gcc_outlined", "member"), "");

    /* mark() is static, and lies between exported functions. */
    g_autofree char *mark = shell("nm \"$1\"/sites_gcc | grep L4mark");
    expect_frames(exporting, (site){strtoull(mark, NULL, 16) + 2, 0}, "");
    hf_symbols_free(exporting);
    hf_symbols_free(bare);
}

static void test_a_return_address_belongs_to_the_byte_before_it(void **state) {
    (void)state;
    g_autofree char *extent = shell("nm -S \"$1\"/sites_gcc_plain | grep ' shop_exported$'");
    char *rest;
    const uint64_t start = strtoull(extent, &rest, 16), end = start + strtoull(rest, NULL, 16);
    hf_symbols *symbols = open_symbols(FIXTURES, "sites_gcc_plain");
    expect_frames(symbols, (site){end, 0}, "shop_exported");
    hf_source_frame frames[HF_MAX_INLINE_DEPTH];
    if (hf_symbols_lookup(symbols, start, frames)) assert_string_not_equal(frames[0].function, "shop_exported");
    assert_int_equal(hf_symbols_lookup(symbols, 0, frames), 0);
    hf_symbols_free(symbols);
}

static void expect_debug_file(const char *fixture, const char *file, bool used) {
    hf_symbols *symbols = open_symbols(scratch, file);
    expect_frames(symbols, site_in(fixture, "plain"), used ? "shop::checkout" : "");
    hf_symbols_free(symbols);
}

static void test_a_debug_file_is_found_by_build_id_and_checked(void **state) {
    (void)state;
    g_free(shell("strip -o by_id \"$1\"/sites_gcc_lto; id=$(readelf -n by_id | sed -n 's/.*Build ID: //p')\n"
                 "dir=debug/.build-id/$(echo $id | cut -c1-2); mkdir -p $dir\n"
                 "ln -s \"$PWD/by_id.content\" $dir/$(echo $id | cut -c3-).debug\n"
                 "objcopy --only-keep-debug \"$1\"/sites_gcc_lto by_id.content"));
    expect_debug_file("sites_gcc_lto", "by_id", true);
    g_free(shell("objcopy --only-keep-debug \"$1\"/sites_gcc by_id.content"));
    expect_debug_file("sites_gcc_lto", "by_id", false);
}

static void test_a_debuglink_is_followed_and_checked(void **state) {
    (void)state;
    /* This fixture has no build id, so the link's checksum decides. */
    g_free(shell("mkdir .debug; objcopy --only-keep-debug \"$1\"/sites_gcc_fixed .debug/linked\n"
                 "objcopy --strip-all --add-gnu-debuglink=.debug/linked \"$1\"/sites_gcc_fixed linked"));
    expect_debug_file("sites_gcc_fixed", "linked", true);
    g_free(shell("echo >>.debug/linked"));
    expect_debug_file("sites_gcc_fixed", "linked", false);
}

static size_t answers_of_worker(const char *path, const uint64_t *addresses, size_t count, hf_worker_limits limits) {
    const hf_symbols_source source = {.fd = open(path, O_RDONLY), .path = path};
    hf_symbol_worker *worker;
    assert_int_equal(hf_symbol_worker_start(&worker, &source, addresses, count, limits, NULL), HF_OK);
    close(source.fd);
    while (!hf_symbol_worker_collect(worker)) poll(&(struct pollfd){hf_symbol_worker_fd(worker), POLLIN, 0}, 1, -1);
    hf_source_frame frames[HF_MAX_INLINE_DEPTH];
    size_t answers = 0;
    for (size_t depth; hf_symbol_worker_next(worker, frames, &depth); answers++) {
        assert_int_equal(depth, addresses[answers] ? 3 : 0);
        if (depth) assert_string_equal(frames[1].function, "shop::restock");
    }
    hf_symbol_worker_free(worker);
    return answers;
}

static void test_a_worker_answers_in_order_and_stops_at_its_time_limit(void **state) {
    (void)state;
    enum { FEW = 2000, MANY = 2000000 };
    const uint64_t member = site_in("sites_gcc", "member").address;
    g_autofree uint64_t *addresses = g_new(uint64_t, MANY);
    for (size_t i = 0; i < MANY; i++) addresses[i] = i % 7 ? member : 0;
    assert_int_equal(answers_of_worker(FIXTURES "/sites_gcc", addresses, FEW, (hf_worker_limits){1 << 30, 100}), FEW);
    assert_true(answers_of_worker(FIXTURES "/sites_gcc", addresses, MANY, (hf_worker_limits){1 << 30, 1}) < MANY);
    assert_int_equal(answers_of_worker("/dev/null", addresses, FEW, (hf_worker_limits){1 << 30, 100}), 0);
}

static hf_name_table *table_of(const char *dir, const char *name, hf_elf_summary *summary) {
    g_autofree char *path = g_build_filename(dir, name, NULL), *table = g_strconcat(scratch, "/", name, ".names", NULL);
    const hf_symbols_source source = {.fd = open(path, O_RDONLY), .path = path};
    const int fd = open(table, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(hf_elf_inspect(summary, source.fd, NULL), HF_OK);
    assert_int_equal(hf_name_table_write(fd, &source, summary, NULL), HF_OK);
    close(fd);
    close(source.fd);
    return hf_name_table_open(table);
}

/* So that a function has one name, whether the host or the server found it. */
static void test_a_name_table_agrees_with_a_lookup_at_every_byte(void **state) {
    (void)state;
    const char *fixtures[] = {"sites_gcc",   "sites_gcc_lto",   "sites_gcc_split", "sites_gcc_plain",
                              "sites_clang", "sites_clang_lto", "sites_rust"};
    for (size_t i = 0; i < G_N_ELEMENTS(fixtures); i++) {
        hf_elf_summary summary;
        g_autoptr(hf_name_table) table = table_of(FIXTURES, fixtures[i], &summary);
        hf_symbols *symbols = open_symbols(FIXTURES, fixtures[i]);
        const uint64_t start = summary.layout.segments[0].address, end = start + summary.layout.segments[0].size_bytes;
        size_t named = 0;
        for (uint64_t address = start; address <= end; address++) {
            hf_source_frame expected[HF_MAX_INLINE_DEPTH], found[HF_MAX_INLINE_DEPTH];
            const size_t count = hf_symbols_lookup(symbols, address + 1, expected);
            assert_int_equal(hf_name_table_lookup(table, address, found), count);
            for (size_t k = 0; k < count; k++) {
                assert_string_equal(found[k].function, expected[k].function);
                assert_string_equal(found[k].file, expected[k].file);
                assert_int_equal(found[k].line, expected[k].line);
            }
            named += count > 0;
        }
        assert_true(named > 100);
        hf_symbols_free(symbols);
    }
}

static void test_a_damaged_name_table_is_safe_to_read(void **state) {
    (void)state;
    hf_elf_summary summary;
    hf_name_table_free(table_of(FIXTURES, "sites_gcc", &summary));
    const uint64_t member = site_in("sites_gcc", "member").address;
    g_autofree char *path = g_build_filename(scratch, "sites_gcc.names", NULL), *bytes = NULL;
    size_t size_bytes;
    assert_true(g_file_get_contents(path, &bytes, &size_bytes, NULL));
    const int fd = open(path, O_WRONLY);
    for (size_t at = 0; at < size_bytes; at++) {
        assert_int_equal(pwrite(fd, "\xff", 1, (off_t)at), 1);
        g_autoptr(hf_name_table) table = hf_name_table_open(path);
        hf_source_frame frames[HF_MAX_INLINE_DEPTH];
        for (size_t k = table ? hf_name_table_lookup(table, member - 1, frames) : 0; k--;)
            assert_true(g_utf8_validate(frames[k].function, -1, NULL) && g_utf8_validate(frames[k].file, -1, NULL));
        assert_int_equal(pwrite(fd, bytes + at, 1, (off_t)at), 1);
    }
    assert_int_equal(ftruncate(fd, (off_t)size_bytes - 1), 0);
    close(fd);
    assert_null(hf_name_table_open(path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_inlined_frames_are_right_for_every_toolchain),
        cmocka_unit_test(test_names_are_the_same_when_not_inlined_and_without_dwarf),
        cmocka_unit_test(test_a_caller_is_placed_at_the_inlined_call),
        cmocka_unit_test(test_rust_frames_in_both_manglings),
        cmocka_unit_test(test_a_stripped_file_names_only_what_it_exports),
        cmocka_unit_test(test_a_return_address_belongs_to_the_byte_before_it),
        cmocka_unit_test(test_a_debug_file_is_found_by_build_id_and_checked),
        cmocka_unit_test(test_a_debuglink_is_followed_and_checked),
        cmocka_unit_test(test_a_worker_answers_in_order_and_stops_at_its_time_limit),
        cmocka_unit_test(test_a_name_table_agrees_with_a_lookup_at_every_byte),
        cmocka_unit_test(test_a_damaged_name_table_is_safe_to_read),
    };
    scratch = g_dir_make_tmp("heapfleet-symbols-XXXXXX", NULL);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    g_free(shell("rm -r \"$PWD\""));
    g_free(scratch);
    return failed;
}
