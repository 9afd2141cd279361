#include "unit.h"

#include "heapfleet.pb-c.h"
#include "summary/lifetime.h"
#include "wire/codec.h"

static const hf_free_blocks FREE_BLOCKS = {
    15, 2, "old", 2, {{32, 32, 3, 96}, {4096, UINT64_MAX, 2, UINT64_C(1) << 40}}};
static const hf_tally FREED = {2500, 25.25, 5e5, 50, 1, 0, 0}, SNAPPED = {900, 9.5, 4e4, 8, 3, 1000, 0},
                      SNAPPED_ROW = {.bytes = 600, .objects = 6.5};

static GByteArray *encode_example(void) {
    static const hf_frame FRAMES[] = {{"inner", "a.c", 3}, {"outer", "a.c", 9}};
    static const hf_location NAMED = {"/bin/app", (const uint8_t *)"\1\2\3", 3, 0x1234, FRAMES, 2, false};
    static const hf_location UNNAMED = {"/lib/libc.so.6", NULL, 0, 0x99, NULL, 0, false};
    const hf_stack stack = {
        77, HF_STACK_TRUNCATED, (const hf_location *const[]){&NAMED, &UNNAMED}, 2, &(hf_label){"tenant", "acme"}, 1};
    hf_push push = {.identity = {.instance_id = {1, 2, 3},
                                 .service = "checkout",
                                 .version = "1.4",
                                 .allocator = "glibc",
                                 .warning = "",
                                 .labels = {{"host", "eu-1"}},
                                 .label_count = 1,
                                 .sample_bytes = 4096},
                    .first_sequence = 2,
                    .last_sequence = 3,
                    .start_age_ns = 10,
                    .end_age_ns = 20,
                    .stacks = &stack,
                    .stack_count = 1,
                    .sizes = {&(hf_sketch_item){100, 5000, 7}, 1, 7},
                    .work = {{"request", 12}},
                    .work_count = 1,
                    .loss = {.dropped_frees = 4},
                    .free_blocks = &FREE_BLOCKS,
                    .gauges = {.rss_bytes = 1 << 20}};
    *hf_profile_at(&push.allocated, 77, 23) = (hf_tally){5000, 50.5, 1e6, 100, 2, 5600, 0};
    *hf_profile_at(&push.live, 77, 23) = (hf_tally){2500, 25.25, 5e5, 50, 1, 2800, 125.5};
    *hf_profile_at(&push.freed, 77, HF_LIFETIME_CLASS_COUNT - 1) = FREED;
    for (size_t list = 0; list < HF_SNAPSHOT_LIST_COUNT; list++) {
        if (list != HF_SNAPSHOTS_OF_AGES) hf_snapshots_add(&push.snapshots[list]);
        hf_snapshot *snapshot = hf_snapshots_add(&push.snapshots[list]);
        *snapshot = (hf_snapshot){15 + list, 7500 + list, .live = SNAPPED};
        *hf_profile_at(&snapshot->rows, 77, 3 + list) = SNAPPED_ROW;
    }
    GByteArray *body = hf_push_encode(&push);
    for (size_t list = 0; list < HF_SNAPSHOT_LIST_COUNT; list++) hf_snapshots_fini(&push.snapshots[list]);
    hf_profile_fini(&push.freed);
    hf_profile_fini(&push.allocated);
    hf_profile_fini(&push.live);
    return body;
}

static void test_a_push_comes_back_as_it_was_sent(void **state) {
    (void)state;
    g_autoptr(GByteArray) body = encode_example();
    hf_push_stamp(body, 25, 1000);
    hf_push_stamp(body, 30, 2000);
    hf_push *push;
    assert_int_equal(hf_push_decode(&push, body->data, body->len, NULL), HF_OK);
    assert_string_equal(push->identity.service, "checkout");
    assert_string_equal(push->identity.labels[0].value, "eu-1");
    assert_int_equal(push->last_sequence, 3);
    assert_int_equal(push->sent_age_ns, 30);
    assert_int_equal(push->stacks[0].flags, HF_STACK_TRUNCATED);
    assert_string_equal(push->stacks[0].locations[0]->frames[1].function, "outer");
    assert_int_equal(push->stacks[0].locations[1]->offset, 0x99);
    assert_memory_equal(hf_profile_peek(&push->live, 77, 23), (&(hf_tally){2500, 25.25, 5e5, 50, 1, 2800, 125.5}),
                        sizeof(hf_tally));
    assert_near(hf_profile_total(&push->allocated).objects, 50.5, 0);
    assert_int_equal(push->sizes.items[0].error_bytes, 7);
    assert_int_equal(push->work[0].count, 12);
    assert_int_equal(push->loss.dropped_frees, 4);
    assert_int_equal(push->gauges.rss_bytes, 1 << 20);
    assert_string_equal(push->free_blocks->heap, "old");
    assert_true(push->free_blocks->age_ns == 15 && push->free_blocks->cost_ns == 2);
    assert_int_equal(push->free_blocks->bin_count, 2);
    assert_memory_equal(push->free_blocks->bins, FREE_BLOCKS.bins, 2 * sizeof *FREE_BLOCKS.bins);
    hf_push_free(push);
}

/* By the schema's formulas. */
static hf_tally tally_of(double size, double usable_size, double samples, double gap) {
    const double chance = gap > 1 ? -expm1(-size / gap) : 1, variance = samples * (1 - chance) / chance / chance;
    const double bytes = samples * rint(size / chance);
    const double usable_bytes = usable_size > 0 ? bytes + samples * rint((usable_size - size) / chance) : 0;
    return (hf_tally){bytes, samples / chance, size * size * variance, variance, samples, usable_bytes, 0.5 * size};
}

static void test_rows_of_one_size_travel_plain_and_all_come_back(void **state) {
    (void)state;
    static const uint64_t GAPS[] = {1, 4096, 512 << 10, UINT64_C(1) << 29};
    g_autoptr(GByteArray) example = encode_example();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (const uint64_t *gap = GAPS; gap < GAPS + G_N_ELEMENTS(GAPS); gap++) {
        hf_push *model, *push;
        assert_int_equal(hf_push_decode(&model, example->data, example->len, NULL), HF_OK);
        hf_push given = *model;
        given.identity.sample_bytes = *gap;
        given.live = (hf_profile){0};
        size_t plain_count = 0;
        for (uint64_t stack = 0; stack < 2000; stack++) {
            const uint32_t size = 1 + (g_rand_int(random) >> (10 + stack % 21)), samples = 1u << stack % 26;
            const uint32_t usable_sizes[] = {0, size, (size + 15) / 16 * 16, size + 13};
            hf_tally *row = hf_profile_at(&given.live, stack, 7);
            if (stack % 100) *row = tally_of(size, usable_sizes[stack % 4], samples, (double)*gap);
            const bool is_mixed = stack % 9 == 1 && stack % 100;
            const hf_tally other = tally_of(3.0 * size + 1, 0, 1, (double)*gap);
            if (is_mixed) hf_tally_add(row, &other);
            const bool fits = size <= (*gap > 1 ? *gap : 1 << 20) && samples <= 1 << 24;
            plain_count += *gap <= 1 << 28 && !is_mixed && (fits || !(stack % 100));
        }
        g_autoptr(GByteArray) body = hf_push_encode(&given);
        assert_int_equal(hf_push_decode(&push, body->data, body->len, NULL), HF_OK);
        /* A mix may happen to weigh as one size does. */
        assert_in_range(push->plain[HF_PLAIN_LIVE].count, plain_count, plain_count + 20);
        hf_plain_rows_spell(&push->live, &push->plain[HF_PLAIN_LIVE]);
        assert_int_equal(push->live.count, given.live.count);
        for (const hf_row *row = given.live.rows; row < given.live.rows + given.live.count; row++) {
            const hf_tally *sent = &row->tally, *got = hf_profile_peek(&push->live, row->stack, 7);
            assert_true(got->bytes == sent->bytes && got->usable_bytes == sent->usable_bytes);
            assert_true(got->samples == sent->samples && got->birth_byte_s == sent->birth_byte_s);
            assert_near(got->objects, sent->objects, sent->objects * 0x1p-23);
            assert_near(got->bytes_variance, sent->bytes_variance, sent->bytes_variance * 0x1p-16);
            assert_near(got->objects_variance, sent->objects_variance, sent->objects_variance * 0x1p-16);
        }
        hf_profile_fini(&given.live);
        hf_push_free(push);
        hf_push_free(model);
    }
}

static void test_rows_that_are_given_twice_are_added_up(void **state) {
    (void)state;
    g_autoptr(GByteArray) body = encode_example();
    hf_row rows[] = {
        {5, 1, {.bytes = 1}}, {5, 1, {.bytes = 2}}, {5, 2, {.bytes = 4}}, {6, 1, {.bytes = 8}}, {5, 2, {.bytes = 16}}};
    hf_push *push;
    assert_int_equal(hf_push_decode(&push, body->data, body->len, NULL), HF_OK);
    hf_push given = *push;
    given.allocated = (hf_profile){.rows = rows, .count = G_N_ELEMENTS(rows)};
    g_autoptr(GByteArray) repeating = hf_push_encode(&given);
    hf_push_free(push);
    assert_int_equal(hf_push_decode(&push, repeating->data, repeating->len, NULL), HF_OK);
    assert_int_equal(push->allocated.count, 3);
    assert_near(hf_profile_peek(&push->allocated, 5, 1)->bytes, 1 + 2, 0);
    assert_near(hf_profile_peek(&push->allocated, 5, 2)->bytes, 4 + 16, 0);
    assert_near(hf_profile_peek(&push->allocated, 6, 1)->bytes, 8, 0);
    hf_push_free(push);
}

/* The counts put lengths on both sides of 2^7, 2^14 and 2^21, and the values are the widest that a row can have. */
static void test_rows_are_written_as_protobuf_c_packs_them(void **state) {
    (void)state;
    static const size_t COUNTS[] = {1, 15, 16, 2047, 2048, 30000};
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTS); i++) {
        hf_push push = {.has_peak = true, .peak_age_ns = UINT64_MAX, .peak_traffic_bytes = 300};
        for (size_t j = 0; j < COUNTS[i]; j++)
            *hf_profile_at(&push.peak, ~j, UINT32_MAX) = (hf_tally){0x1p70, 1.5, 2.5, -1e-9, 0x1p63, 0x1p63, 4.5};
        g_autoptr(GByteArray) body = hf_push_encode(&push);
        Hf__Push *message = hf__push__unpack(NULL, body->len, body->data);
        assert_non_null(message);
        assert_int_equal(hf__push__get_packed_size(message), body->len);
        assert_true(message->peak->age_ns == UINT64_MAX && message->peak->traffic_bytes == 300);
        const Hf__Rows *rows = message->peak->rows;
        const size_t last = COUNTS[i] - 1;
        assert_true(rows->n_stacks == COUNTS[i] && rows->n_birth_byte_seconds == COUNTS[i]);
        assert_true(rows->stacks[last] == ~last && rows->size_classes[last] == UINT32_MAX);
        assert_true(rows->bytes[last] == UINT64_C(1) << 63 && rows->usable_bytes[last] == UINT64_C(1) << 63);
        assert_true(rows->objects_variances[last] == 0 && rows->birth_byte_seconds[last] == 4.5);
        hf__push__free_unpacked(message, NULL);
        hf_profile_fini(&push.peak);
    }
}

static void test_lifetimes_and_snapshots_come_back_as_they_were_sent(void **state) {
    (void)state;
    g_autoptr(GByteArray) body = encode_example();
    hf_push *push;
    assert_int_equal(hf_push_decode(&push, body->data, body->len, NULL), HF_OK);
    assert_int_equal(push->freed.count, 1);
    assert_memory_equal(hf_profile_peek(&push->freed, 77, HF_LIFETIME_CLASS_COUNT - 1), &FREED, sizeof FREED);
    for (size_t list = 0; list < HF_SNAPSHOT_LIST_COUNT; list++) {
        const hf_snapshots *snapshots = &push->snapshots[list];
        assert_int_equal(snapshots->count, list == HF_SNAPSHOTS_OF_AGES ? 1 : 2);
        const hf_snapshot *first = snapshots->items, *last = first + snapshots->count - 1;
        assert_true(first == last || (!first->age_ns && !first->rows.count && hf_tally_is_empty(&first->live)));
        assert_true(last->age_ns == 15 + list && last->traffic_bytes == 7500 + list && last->rows.count == 1);
        assert_memory_equal(&last->live, &SNAPPED, sizeof SNAPPED);
        assert_memory_equal(hf_profile_peek(&last->rows, 77, 3 + list), &SNAPPED_ROW, sizeof SNAPPED_ROW);
    }
    hf_push_free(push);
}

/* Under the sanitizers, this also shows that the decoder stays within its input. */
static void test_a_damaged_push_is_refused_with_a_cause_or_is_sound(void **state) {
    (void)state;
    g_autoptr(GByteArray) body = encode_example();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int refused = 0;
    for (guint trial = 0; trial < 20000; trial++) {
        const guint size_bytes = MIN(trial, body->len);
        g_autofree uint8_t *damaged = g_memdup2(body->data, size_bytes);
        for (guint i = 0; trial > body->len && i <= trial % 3; i++)
            damaged[g_rand_int(random) % size_bytes] = (uint8_t)g_rand_int(random);
        hf_push *push;
        hf_error error = {""};
        if (hf_push_decode(&push, damaged, size_bytes, &error)) {
            assert_true(strlen(error.message) > 10);
            refused++;
            continue;
        }
        const hf_tally total = hf_profile_total(&push->live);
        assert_true(isfinite(total.objects) && total.objects >= 0 && total.bytes_variance >= 0);
        assert_true(g_utf8_validate(push->identity.service, -1, NULL));
        assert_true(push->first_sequence <= push->last_sequence && push->start_age_ns <= push->end_age_ns);
        g_byte_array_unref(hf_push_encode(push));
        hf_push_free(push);
    }
    assert_in_range(refused, 10000, 19999);
}

static void test_only_an_acknowledgement_reads_as_one(void **state) {
    (void)state;
    g_autoptr(GByteArray) body = hf_ack_encode(&(hf_ack){.result = HF_ACK_NEED_STATE, .last_sequence = 9});
    hf_ack ack;
    assert_int_equal(hf_ack_decode(&ack, body->data, body->len), HF_OK);
    assert_int_equal(ack.result, HF_ACK_NEED_STATE);
    assert_int_equal(ack.last_sequence, 9);
    assert_int_equal(hf_ack_decode(&ack, body->data, 0), HF_ERR_MALFORMED);
    assert_int_equal(hf_ack_decode(&ack, (const uint8_t *)"<html>OK</html>", 15), HF_ERR_MALFORMED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_push_comes_back_as_it_was_sent),
        cmocka_unit_test(test_rows_of_one_size_travel_plain_and_all_come_back),
        cmocka_unit_test(test_rows_that_are_given_twice_are_added_up),
        cmocka_unit_test(test_rows_are_written_as_protobuf_c_packs_them),
        cmocka_unit_test(test_lifetimes_and_snapshots_come_back_as_they_were_sent),
        cmocka_unit_test(test_a_damaged_push_is_refused_with_a_cause_or_is_sound),
        cmocka_unit_test(test_only_an_acknowledgement_reads_as_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
