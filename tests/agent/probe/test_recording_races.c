/* Threads record made-up blocks under ThreadSanitizer, while a reader follows the ledger as an uplink would. */
#include "unit.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "heapfleet.h"
#include "ledger/reader.h"
#include "ledger/reader_collector.h"
#include "ledger/spool.h"
#include "probe/instance.h"
#include "probe/next.h"
#include "probe/record.h"
#include "probe/settings.h"
#include "probe/statistics.h"

/* A block is 64 gaps long, so its weight is its size. A gap of 1 would leave out the lookup that takes no lock. */
enum { THREADS = 4, ROUNDS = 4, BLOCKS = 3000, GAP_BYTES = 2, SIZE_BYTES = 128 };

hf_probe_settings hf_settings = {.description = {.sample_bytes = GAP_BYTES, .push_interval_ns = 1, .service = "races"}};
hf_allocator hf_next;
void hf_statistics_refresh(uint64_t age_ns, double more_live_bytes) { (void)age_ns, (void)more_live_bytes; }

static atomic_int running = THREADS;

static void *block_of(uintptr_t thread, uintptr_t index) { return (void *)(4096 + (index * THREADS + thread) * 32); }

static __attribute__((noinline)) void allocate(void *block) { hf_record_alloc(block, SIZE_BYTES, &HF_UNWIND_CALLER()); }

/* Leaves one block of the heap "pool" live for each thread. */
static void call_the_header(uintptr_t thread, uintptr_t index) {
    hf_heap *pool = hf_heap_named("pool");
    hf_set_label("tenant", (char[]){(char)('a' + index % 26), '\0'});
    if (index % 500 == 499) hf_heap_free_arena(pool, block_of(thread, 0));
    hf_heap_alloc(pool, block_of(thread, 0), block_of(thread, index), SIZE_BYTES);
    if (index % 3 == 0) hf_heap_free(pool, block_of(thread, index));
    hf_collection collection = HF_COLLECTION_INIT;
    collection.kind = HF_GC_MINOR;
    collection.pause_ns = 1000;
    if (index % 10 == 0) hf_report_collection(&collection);
}

static void *churn(void *argument) {
    const uintptr_t thread = (uintptr_t)argument;
    for (int round = 0; round < ROUNDS; round++) {
        for (uintptr_t i = 0; i < BLOCKS; i++) {
            allocate(block_of(thread, i));
            hf_record_free((char *)block_of(thread, i) + 8); /* No sample, but in the chain of one. */
            hf_add_work(i % 2 ? "odd" : "even", 1);
            if (round == 0) call_the_header(thread, i);
        }
        for (uintptr_t i = round == ROUNDS - 1; i < BLOCKS; i++) {
            hf_live_sample sample;
            if (i % 4 == 0 && hf_record_detach(&sample, block_of(thread, i)))
                hf_record_reattach(block_of(thread, i), &sample);
            hf_record_free(block_of(thread, i));
        }
    }
    running--;
    return NULL;
}

static void test_no_sample_or_free_is_lost_and_every_reading_is_possible(void **state) {
    (void)state;
    strcpy(hf_settings.spool, "/tmp/heapfleet-races-XXXXXX"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    assert_non_null(mkdtemp(hf_settings.spool));
    assert_int_equal(hf_instance_create(NULL), HF_OK);
    hf_record_open(NULL);
    hf_spool *spool;
    GArray *entries;
    hf_ledger_reader *reader;
    assert_int_equal(hf_spool_new(&spool, hf_settings.spool, NULL), HF_OK);
    assert_int_equal(hf_spool_scan(&entries, spool, NULL), HF_OK);
    assert_int_equal(hf_ledger_reader_new(&reader, g_array_index(entries, hf_spool_entry, 0).path, NULL), HF_OK);
    hf_spool_remove(spool, g_array_index(entries, hf_spool_entry, 0).id);
    rmdir(hf_settings.spool);

    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, churn, (void *)i);
    hf_ledger_reading reading = {0};
    hf_gc seen = {0}, collected = {0};
    for (bool last = false; !last; g_usleep(100)) {
        last = !running;
        assert_int_equal(hf_ledger_read(&reading, reader, NULL), HF_OK);
        assert_in_range(reading.malloc_live.bytes, 0, THREADS * BLOCKS * SIZE_BYTES);
        hf_gc span, totals;
        assert_int_equal(hf_ledger_read_gc(&span, &totals, &seen, reader, NULL), HF_OK);
        if (!hf_gc_is_empty(&span)) seen = totals;
        hf_gc_append(&collected, &span);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    assert_near(hf_profile_total(&reading.allocated).bytes, THREADS * (ROUNDS + 1) * BLOCKS * SIZE_BYTES, 0);
    assert_near(hf_profile_total(&reading.live).bytes, 2 * THREADS * SIZE_BYTES, 0);
    assert_near(reading.malloc_live.bytes, THREADS * SIZE_BYTES, 0);
    assert_int_equal(collected.kinds[HF_GC_KIND_MINOR].pause_total_ns, THREADS * BLOCKS / 10 * 1000);
    assert_in_range(hf_profile_total(&reading.peak).bytes, BLOCKS * SIZE_BYTES, THREADS * BLOCKS * SIZE_BYTES);
    assert_int_equal(reading.work[0].count + reading.work[1].count, THREADS * ROUNDS * BLOCKS);
    assert_int_equal(reading.loss.dropped_samples + reading.loss.dropped_frees + reading.loss.dropped_work, 0);
    hf_ledger_reading_fini(&reading);
    hf_ledger_reader_free(reader);
    g_array_unref(entries);
    hf_spool_free(spool);
}

static void *end_a_scan(void *unused) {
    hf_scan_begin();
    hf_scan_report(&(hf_scan_progress)HF_SCAN_PROGRESS_INIT);
    hf_scan_end();
    return unused;
}

/* It goes on with the ledger of the test above. */
static void test_a_collector_can_report_while_a_stopped_thread_is_recording(void **state) {
    (void)state;
    pthread_t collector;
    assert_true(hf_lock_take(&hf_self->lock));
    pthread_create(&collector, NULL, end_a_scan, NULL);
    pthread_join(collector, NULL);
    hf_lock_release(&hf_self->lock);
    assert_int_equal(hf_self->file->counters.calls.scan_version, 1);
    assert_int_equal(hf_self->file->counters.loss[HF_LOSS_BAD_CALLS], 0);
}

static void *try_twice(void *lock) {
    if (hf_lock_take(lock)) return lock;
    return hf_lock_take(lock) ? lock : NULL;
}

static void test_a_lock_that_is_never_released_hangs_nobody(void **state) {
    (void)state;
    hf_lock lock = HF_LOCK_FREE;
    pthread_t other;
    void *got;
    assert_true(hf_lock_take(&lock));
    assert_false(hf_lock_take(&lock));
    pthread_create(&other, NULL, try_twice, &lock);
    pthread_join(other, &got);
    assert_null(got);

    hf_lock_release(&lock);
    pthread_create(&other, NULL, try_twice, &lock);
    pthread_join(other, &got);
    assert_non_null(got);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_sample_or_free_is_lost_and_every_reading_is_possible),
        cmocka_unit_test(test_a_collector_can_report_while_a_stopped_thread_is_recording),
        cmocka_unit_test(test_a_lock_that_is_never_released_hangs_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
