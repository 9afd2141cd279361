/* Rows and sketches come back as they went in, to the precision that the store promises. */
#include "unit.h"

#include "store/packed.h"
#include "summary/size_class.h"

enum { SERVICE = 3, ROWS = 400 };
static const uint64_t GAPS[] = {1, 64, 4096, 512 << 10, 1000003, UINT64_C(1) << 32};

static uint64_t any_below(GRand *random, int most_bits) { return (uint64_t)exp2(g_rand_double(random) * most_bits); }

static hf_tally weigh(uint64_t size, uint64_t slack, uint64_t gap) {
    hf_tally tally = hf_tally_of_sample(size, gap);
    tally.usable_bytes = tally.bytes + rint((double)slack * tally.objects);
    return tally;
}

/* Of one size or several, rounded in any way, over whole or broken seconds; or empty; or of no sampler at all. */
static hf_tally invent(GRand *random, uint64_t size, uint64_t gap) {
    const uint64_t slacks[] = {(size + 23) / 16 * 16 - 8 - size, hf_size_class_max(hf_size_class_of(size)) - size,
                               any_below(random, 12)};
    const int kind = g_rand_int_range(random, 0, 10);
    hf_tally tally = {0}, one = weigh(size, slacks[g_rand_int_range(random, 0, 3)], gap);
    if (kind == 0) return tally;
    if (kind == 1) return (hf_tally){(double)any_below(random, 61), (double)any_below(random, 50), .samples = 1};
    hf_tally_add_weighted(&tally, &one, kind == 2 ? 60 * g_rand_double(random) : (double)any_below(random, 20));
    one = weigh(size + 1, 0, gap);
    if (kind == 3) hf_tally_add(&tally, &one);
    if (kind == 4) tally.usable_bytes = 0;
    if (kind == 5) tally.birth_byte_s = tally.bytes * 3600 * g_rand_double(random);
    if (kind == 6) tally.bytes++;
    if (kind == 7) tally.usable_bytes--;
    return tally;
}

static void assert_kept(double got, double given) {
    assert_near(got, given, given == rint(given) && given < 0x1p62 ? 0 : given * 0x1p-23);
}

static void assert_same_rows(const hf_profile *got, const hf_profile *given) {
    assert_int_equal(got->count, given->count);
    for (size_t i = 0; i < given->count; i++) {
        const hf_tally *a = hf_profile_peek(got, given->rows[i].stack, given->rows[i].size_class);
        const hf_tally *b = &given->rows[i].tally;
        assert_non_null(a);
        assert_kept(a->bytes, b->bytes);
        assert_kept(a->objects, b->objects);
        assert_kept(a->samples, b->samples);
        assert_kept(a->usable_bytes, b->usable_bytes);
        assert_kept(a->birth_byte_s, b->birth_byte_s);
        assert_near(a->bytes_variance, b->bytes_variance, MAX(b->bytes_variance * 0x1p-15, 1e-20));
        assert_near(a->objects_variance, b->objects_variance, MAX(b->objects_variance * 0x1p-15, 1e-20));
    }
}

/* Returns the size of the record, any shorter part of which must be seen as damaged. */
static size_t check_round_trip(const hf_profile *given) {
    g_autoptr(GByteArray) record = g_byte_array_new();
    hf_packed_put_profile(record, given);
    for (size_t cut = 0; cut < record->len; cut = 3 * cut + 1) {
        g_autofree uint8_t *part = g_memdup2(record->data, record->len - cut);
        hf_bytes in = {.next = part, .left_bytes = record->len - cut};
        hf_profile got = {0};
        hf_packed_take_profile(&got, &in, SERVICE);
        assert_int_equal(in.damaged, cut > 0);
        if (!cut) assert_int_equal(in.left_bytes, 0);
        if (!cut) assert_same_rows(&got, given);
        hf_profile_fini(&got);

        hf_terse terse = {0};
        in = (hf_bytes){.next = part, .left_bytes = record->len - cut};
        hf_packed_take_terse(&terse, &in);
        assert_int_equal(in.damaged, cut > 0);
        g_autoptr(GByteArray) again = g_byte_array_new();
        if (!cut) hf_packed_put_terse(again, &terse);
        if (!cut) hf_packed_take_profile(&got, &(hf_bytes){.next = again->data, .left_bytes = again->len}, SERVICE);
        if (!cut) assert_same_rows(&got, given);
        hf_profile_fini(&got);
        hf_terse_fini(&terse);
    }
    return record->len;
}

static void test_any_rows_come_back(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 120; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        hf_profile given = {0};
        for (int i = g_rand_int_range(random, 0, ROWS); i > 0; i--) {
            const uint64_t size = any_below(random, 30), stack = any_below(random, seed % 2 ? 32 : 10);
            const unsigned size_class = seed % 5 ? hf_size_class_of(size) : g_rand_int(random) % 256;
            *hf_profile_at(&given, hf_stored_id(SERVICE, (uint32_t)stack), size_class) =
                invent(random, size, GAPS[seed / 2 % G_N_ELEMENTS(GAPS)]);
        }
        check_round_trip(&given);
        hf_profile_fini(&given);
    }
}

/* Each stack has one size, so that many sums stay plain. The numbers stay below 2^53, where doubles add exactly. */
static void invent_addend(hf_profile *out, GRand *random, uint64_t gap, int stack_bits) {
    for (int i = g_rand_int_range(random, 0, 4 * ROWS); i > 0; i--) {
        const uint64_t stack = any_below(random, stack_bits), size = 1 + stack * 7919 % 70000;
        const hf_tally one = weigh(size, 8, gap), other = invent(random, size, gap);
        hf_tally *tally = hf_profile_at(out, hf_stored_id(SERVICE, (uint32_t)stack),
                                        stack % 3 ? hf_size_class_of(size) : (unsigned)i % 4);
        hf_tally_add(tally, i % 4 || MAX(other.bytes, other.objects) > 0x1p40 ? &one : &other);
    }
}

static void test_terse_rows_add_up_as_their_tallies_do_whatever_their_gaps(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 24; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        hf_profile expected = {0}, part = {0};
        hf_terse sum = {0}, addend = {0};
        g_autoptr(GByteArray) record = g_byte_array_new();
        for (guint32 i = 0; i < 8; i++) {
            hf_profile_clear(&part);
            invent_addend(&part, random, GAPS[(seed % 2 ? seed / 2 : seed / 2 + i) % 5], seed % 3 ? 12 : 32);
            hf_packed_put_profile(g_byte_array_set_size(record, 0), &part);
            hf_profile_clear(&part);
            hf_packed_take_profile(&part, &(hf_bytes){.next = record->data, .left_bytes = record->len}, SERVICE);
            hf_profile_add(&expected, &part, 1);
            hf_terse_clear(&addend);
            hf_packed_take_terse(&addend, &(hf_bytes){.next = record->data, .left_bytes = record->len});
            hf_terse_add(&sum, &addend);
        }
        hf_packed_put_terse(g_byte_array_set_size(record, 0), &sum);
        hf_profile_clear(&part);
        hf_packed_take_profile(&part, &(hf_bytes){.next = record->data, .left_bytes = record->len}, SERVICE);
        assert_same_rows(&part, &expected);
        for (size_t i = 1; i < part.count; i++) assert_true(part.rows[i - 1].stack <= part.rows[i].stack);
        assert_kept(hf_terse_total(&sum).bytes, hf_profile_total(&expected).bytes);
        hf_profile_fini(&expected);
        hf_profile_fini(&part);
        hf_terse_fini(&sum);
        hf_terse_fini(&addend);
    }
}

static void test_a_sample_of_one_size_takes_under_four_bytes(void **state) {
    (void)state;
    hf_profile given = {0};
    for (uint32_t i = 1; i <= ROWS; i++)
        *hf_profile_at(&given, hf_stored_id(SERVICE, 50 * i), hf_size_class_of(16 * i)) = weigh(16 * i, 8, 512 << 10);
    assert_in_range(check_round_trip(&given), ROWS, 4 * ROWS);
    hf_profile_fini(&given);
}

static void test_any_sketch_comes_back_exactly(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 60; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const uint64_t gap = GAPS[seed % G_N_ELEMENTS(GAPS)];
        hf_sketch_item items[64], reversed[64];
        for (uint64_t i = 0, size = 0; i < seed; size += any_below(random, (int)++i) + 1) {
            const uint64_t each = size ? (uint64_t)hf_tally_of_sample(size, gap).bytes : 0;
            items[i] = (hf_sketch_item){size, each * any_below(random, 3) + (i % 5 == 1), i % 7 == 3};
            reversed[seed - 1 - i] = items[i];
        }
        g_autoptr(GByteArray) record = g_byte_array_new();
        hf_packed_put_sketch(record, &(hf_sketch_list){reversed, seed, 77}, gap);
        hf_bytes in = {.next = record->data, .left_bytes = record->len};
        hf_sketch_list got = {0};
        hf_packed_take_sketch(&got, &in);
        assert_false(in.damaged || in.left_bytes);
        assert_int_equal(got.floor_bytes, 77);
        assert_int_equal(got.count, seed);
        assert_memory_equal(got.items, items, seed * sizeof *items);
        free(got.items);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_any_rows_come_back),
                                       cmocka_unit_test(test_terse_rows_add_up_as_their_tallies_do_whatever_their_gaps),
                                       cmocka_unit_test(test_a_sample_of_one_size_takes_under_four_bytes),
                                       cmocka_unit_test(test_any_sketch_comes_back_exactly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
