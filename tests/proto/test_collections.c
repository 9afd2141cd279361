/* A collector's summaries: what folding keeps, and what the wire brings back. */
#include "unit.h"

#include "summary/recent_max.h"
#include "wire/codec.h"

static uint64_t draw(GRand *random, int32_t below) { return (uint64_t)g_rand_int_range(random, 0, below); }

static hf_scan_record draw_report(GRand *random, uint64_t after_ns) {
    hf_scan_record report;
#define X(field) report.field = draw(random, 1 << 30);
    HF_EACH_SCAN_FIELD(X)
#undef X
    report.end_ns += after_ns;
    report.scanned_slots += report.copied_slots;
    return report;
}

/* Each record must be the sum of its own run of reports, and the runs must be equal but for the last. */
static void check_folded(const hf_scan_history *history, const hf_scan_record *reports, size_t count) {
    size_t run = 1, at = 0;
    while (run * HF_SCAN_RECORDS < count) run *= 2;
    assert_int_equal(history->count, (count + run - 1) / run);
    for (const hf_scan_record *record = history->records; at < count; record++) {
        const size_t end = MIN(at + run, count);
        hf_scan_record expected = reports[end - 1];
        for (; at < end - 1; at++) {
            expected.copied_slots += reports[at].copied_slots;
            expected.scanned_slots += reports[at].scanned_slots;
            expected.waits += reports[at].waits;
            expected.updates += reports[at].updates;
        }
        at = end;
        assert_memory_equal(record, &expected, sizeof expected);
        assert_true(record->copied_slots <= record->scanned_slots);
    }
}

static void test_folding_keeps_totals_after_every_report(void **state) {
    (void)state;
    enum { REPORTS = 1100 };
    static hf_scan_record reports[REPORTS];
    for (guint32 seed = 0; seed < 5; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        hf_scan_history history = {0};
        for (size_t i = 0; i < REPORTS; i++) {
            reports[i] = draw_report(random, i ? reports[i - 1].end_ns : 0);
            hf_scan_history_add(&history, &reports[i]);
            check_folded(&history, reports, i + 1);
        }
    }
}

static void check_recent_max(const uint64_t *values, size_t count, uint64_t slack) {
    hf_recent_max recent = {0};
    for (size_t added = 0; added < count; added++) {
        hf_recent_max_add(&recent, added + 1, values[added]);
        assert_int_equal(hf_recent_max_since(&recent, added + 1), 0);
        uint64_t most = 0;
        for (size_t since = added + 1; since-- > 0;) {
            most = MAX(most, values[since]);
            assert_in_range(hf_recent_max_since(&recent, since), most, most + (since ? slack : 0));
        }
    }
}

static void test_the_largest_value_since_any_point_is_known(void **state) {
    (void)state;
    uint64_t values[400];
    for (guint32 seed = 0; seed < 10; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++) values[i] = draw(random, seed % 2 ? 8 : 1 << 30);
        check_recent_max(values, G_N_ELEMENTS(values), 0);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) values[i] = 10000 - i;
    check_recent_max(values, HF_RECENT_MAX_STEPS, 0);
    check_recent_max(values, G_N_ELEMENTS(values), 2 * G_N_ELEMENTS(values) / HF_RECENT_MAX_STEPS);
}

static hf_gc draw_collection(GRand *random) {
    hf_gc gc = {0};
    hf_collections *kind = &gc.kinds[draw(random, HF_GC_KIND_COUNT)];
    hf_collections_add_pause(kind, draw(random, 1 << 20) << draw(random, 26));
    kind->overflows = draw(random, 2);
    kind->bridge_count = draw(random, 2);
    kind->bridge_total_ns = kind->bridge_max_ns = kind->bridge_count * draw(random, 1 << 20);
    kind->promoted_count = draw(random, 2);
    kind->promoted_bytes = kind->promoted_count * draw(random, 1 << 30);
    for (hf_gc_size which = 0; which < HF_GC_SIZE_COUNT; which++)
        if (!draw(random, 3)) hf_gc_set_size(&gc, which, draw(random, 1 << 30));
    return gc;
}

static hf_status send_and_receive(hf_push **out, const hf_gc *gc, const hf_scan_history *scan, hf_error *error) {
    const hf_push push = {
        .identity =
            {.instance_id = {1}, .service = "vm", .version = "", .allocator = "", .warning = "", .sample_bytes = 1},
        .first_sequence = 1,
        .last_sequence = 1,
        .gc = gc,
        .scan = scan};
    g_autoptr(GByteArray) body = hf_push_encode(&push);
    return hf_push_decode(out, body->data, body->len, error);
}

static void test_collections_come_back_and_add_up_however_they_are_split_into_pushes(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 50; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        hf_gc whole = {0}, span = {0}, received = {0};
        for (uint64_t left = 1 + draw(random, 200); left--;) {
            const hf_gc collection = draw_collection(random);
            hf_gc_append(&whole, &collection);
            hf_gc_append(&span, &collection);
            if (left && draw(random, 10)) continue;
            hf_push *push;
            assert_int_equal(send_and_receive(&push, &span, NULL, NULL), HF_OK);
            assert_memory_equal(push->gc, &span, sizeof span);
            assert_null(push->scan);
            hf_gc_append(&received, push->gc);
            hf_push_free(push);
            span = (hf_gc){0};
        }
        assert_memory_equal(&received, &whole, sizeof whole);
    }
}

static void test_a_scan_history_comes_back_unless_it_copies_more_than_it_scans(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    hf_scan_history history = {.age_ns = 12345};
    hf_scan_record report = {0};
    hf_push *push;
    for (int i = 0; i < 200; i++) {
        report = draw_report(random, report.end_ns);
        hf_scan_history_add(&history, &report);
        assert_int_equal(send_and_receive(&push, NULL, &history, NULL), HF_OK);
        assert_int_equal(push->scan->age_ns, 12345);
        assert_int_equal(push->scan->count, history.count);
        assert_memory_equal(push->scan->records, history.records, history.count * sizeof report);
        hf_push_free(push);
    }
    hf_error error;
    history.records[3].copied_slots = history.records[3].scanned_slots + 1;
    assert_int_equal(send_and_receive(&push, NULL, &history, &error), HF_ERR_MALFORMED);
    assert_contains(error.message, "record 3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_folding_keeps_totals_after_every_report),
        cmocka_unit_test(test_the_largest_value_since_any_point_is_known),
        cmocka_unit_test(test_collections_come_back_and_add_up_however_they_are_split_into_pushes),
        cmocka_unit_test(test_a_scan_history_comes_back_unless_it_copies_more_than_it_scans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
