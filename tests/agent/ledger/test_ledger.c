/* The writer and the reader on one file, and the spool around it. */
#include "unit.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utime.h>

#include "base/clock.h"
#include "ledger/reader_allocator.h"
#include "ledger/reader_collector.h"
#include "ledger/reader_history.h"
#include "ledger/spool.h"
#include "ledger/spool_host.h"
#include "ledger/writer_allocator.h"
#include "ledger/writer_calls.h"
#include "ledger/writer_samples.h"
#include "wire/codec.h"

#define ID "07000000000000000000000000000000"

static char *directory, *path;
static hf_spool *spool;
static hf_ledger_writer writer;
static hf_ledger_reader *reader;
static hf_ledger_reading reading;

/* Stack 1 has rows 0 and 1, for classes 10 and 11. */
static int set_up(void **state) {
    (void)state;
    directory = g_dir_make_tmp("heapfleet-ledger-XXXXXX", NULL);
    assert_int_equal(hf_spool_new(&spool, directory, NULL), HF_OK);
    path = hf_spool_path(spool, ID, HF_SPOOL_LEDGER_SUFFIX);
    const hf_ledger_identity identity = {
        .pid = (uint32_t)getpid(),
        .start_mono_ns = hf_clock_mono_ns(),
        .instance_id = {7},
        .description = {
            .sample_bytes = 1, .push_interval_ns = 1, .service = "s", .label_count = 1, .labels = {{"a", "b"}}}};
    assert_int_equal(hf_spool_publish(&writer, directory, &identity, NULL, NULL), HF_OK);
    assert_int_equal(hf_ledger_add_module(&writer, &(hf_ledger_module_entry){.path = "/bin/app"}), 0);
    const uint64_t frames[] = {UINT64_C(1) << HF_LEDGER_FRAME_MODULE_SHIFT | 0x1234, 0};
    assert_int_equal(hf_ledger_add_stack(&writer, frames, 2, HF_LEDGER_STACK_CUT), 1);
    for (unsigned row = 0; row < 2; row++) assert_int_equal(hf_ledger_add_row(&writer, 1, 10 + row), row);
    assert_int_equal(hf_ledger_reader_new(&reader, path, NULL), HF_OK);
    return 0;
}

static void end_host(void) {
    if (writer.file) munmap(writer.file, sizeof *writer.file);
    writer.file = NULL;
}

static int tear_down(void **state) {
    (void)state;
    end_host();
    hf_ledger_reading_fini(&reading);
    hf_ledger_reader_free(reader);
    hf_spool_free(spool);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *file = g_build_filename(directory, name, NULL);
        g_remove(file);
    }
    g_rmdir(directory);
    g_free(directory);
    g_free(path);
    return 0;
}

static void allocate(uint32_t row, uint64_t size_bytes) {
    const hf_tally sample = hf_tally_of_sample(size_bytes, 1);
    hf_ledger_count_alloc(&writer, row, size_bytes, &sample, 1);
}

static void read_ledger(void) { assert_int_equal(hf_ledger_read(&reading, reader, NULL), HF_OK); }

static double bytes_in(const hf_profile *profile, uint32_t row) {
    const hf_tally *tally = hf_profile_peek(profile, 1, 10 + row);
    return tally ? tally->bytes : 0;
}

static void test_the_peak_is_what_a_copy_at_each_new_high_would_be(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const hf_tally sample = hf_tally_of_sample(10, 1);
    double live[2] = {0}, peak[2] = {0};
    for (int step = 0; step < 3000; step++) {
        const uint32_t row = g_rand_boolean(random);
        const bool frees = live[row] > 0 && g_rand_boolean(random);
        if (frees)
            hf_ledger_count_free(&writer, row, &sample, 1);
        else
            allocate(row, 10);
        live[row] += frees ? -10 : 10;
        const bool is_high = live[0] + live[1] > peak[0] + peak[1];
        if (is_high) memcpy(peak, live, sizeof peak);
        const uint64_t peak_number = reading.peak_number;
        read_ledger();
        assert_int_equal(reading.peak_number != peak_number, is_high);
        for (uint32_t i = 0; i < 2; i++) {
            assert_near(bytes_in(&reading.live, i), live[i], 0);
            assert_near(bytes_in(&reading.peak, i), peak[i], 0);
        }
    }
}

static void test_a_stack_reads_back(void **state) {
    (void)state;
    hf_ledger_stack stack;
    read_ledger();
    assert_int_equal(hf_ledger_read_stack(&stack, reader, 1, NULL), HF_OK);
    assert_true(stack.depth == 2 && stack.flags == HF_STACK_TRUNCATED && stack.frames[0].address == 0x1234);
    assert_string_equal(stack.frames[0].module->path, "/bin/app");
    assert_null(stack.frames[1].module);
    assert_int_equal(hf_ledger_read_stack(&stack, reader, 2, NULL), HF_ERR_MALFORMED);
}

static void test_the_end_is_noticed(void **state) {
    (void)state;
    read_ledger();
    hf_ledger_stamp_heartbeat(reader);
    assert_true(hf_ledger_is_alive(reader) && !reading.ended);

    const uint64_t heartbeat_age_ns = hf_ledger_heartbeat_age_ns(writer.file);
    end_host();
    hf_ledger_reader_free(reader);
    assert_int_equal(hf_ledger_reader_new(&reader, path, NULL), HF_OK);
    read_ledger();
    assert_true(reading.ended && !reading.exited && heartbeat_age_ns > 1);
    assert_int_equal(reading.age_ns, heartbeat_age_ns);
    assert_true(hf_ledger_age_ns(reader) > reading.age_ns);
}

static void test_a_host_is_followed_by_its_mapping_where_locks_are_lost(void **state) {
    (void)state;
    writer.file->identity.lock_is_lost = true;
    hf_ledger_reader_free(reader);
    assert_int_equal(hf_ledger_reader_new(&reader, path, NULL), HF_OK);
    assert_true(hf_ledger_is_alive(reader));
    end_host();
    assert_false(hf_ledger_is_alive(reader));
}

static double take_bytes(uint64_t *turn) {
    hf_sketch_sum sizes = {0}, large = {0};
    assert_int_equal(hf_ledger_take_sketches(&sizes, &large, turn, reader, NULL), HF_OK);
    double bytes = 0;
    for (size_t i = 0; i < sizes.count; i++) bytes += sizes.sizes[i].least_bytes;
    assert_int_equal(large.count, bytes >= HF_LARGE_OBJECT_BYTES);
    hf_sketch_sum_fini(&sizes);
    hf_sketch_sum_fini(&large);
    return bytes;
}

static void test_each_size_is_taken_once_though_an_uplink_dies_before_saving(void **state) {
    (void)state;
    uint64_t turn = 0, unsaved = 0;
    allocate(0, 1);
    assert_near(take_bytes(&unsaved), 1, 0);
    allocate(0, 20000);
    assert_near(take_bytes(&turn), 1, 0);
    assert_near(take_bytes(&turn), 20000, 0);
    assert_near(take_bytes(&turn), 0, 0);

    allocate(0, 30);
    unsaved = turn;
    assert_near(take_bytes(&unsaved), 30, 0);
    allocate(0, 400);
    end_host();
    unsaved = turn;
    assert_near(take_bytes(&unsaved), 430, 0);
    assert_near(take_bytes(&turn), 430, 0);
    assert_near(take_bytes(&turn), 0, 0);
}

static hf_status read_history(hf_ledger_reader *from) {
    hf_snapshots ages;
    hf_status status = hf_ledger_read_ages(&ages, from, &reading, NULL);
    hf_snapshots_fini(&ages);
    for (hf_axis axis = 0; !status && axis < HF_AXIS_COUNT; axis++) {
        hf_ledger_timeline_reading timeline;
        status = hf_ledger_read_timeline(&timeline, from, &reading, axis, NULL);
        const hf_snapshot *items = timeline.snapshots.items;
        for (size_t i = 1; !status && i < timeline.snapshots.count; i++)
            assert_true(items[i].age_ns >= items[i - 1].age_ns && items[i].age_ns <= INT64_MAX &&
                        items[i].live.bytes >= 0);
        hf_snapshots_fini(&timeline.snapshots);
    }
    return status;
}

/* Gives whether the damage was noticed. What is not must still be fit for the wire. */
static bool is_refused(void) {
    hf_ledger_reader *fresh = NULL;
    hf_sketch_sum sizes = {0};
    hf_ledger_stack stack;
    uint64_t turn = 0;
    hf_status status = hf_ledger_reader_new(&fresh, path, NULL);
    if (!status) status = hf_ledger_read(&reading, fresh, NULL);
    for (size_t i = 0; !status && i < reading.allocated.count; i++)
        status = hf_ledger_read_stack(&stack, fresh, reading.allocated.rows[i].stack, NULL);
    if (!status) status = hf_ledger_take_sketches(&sizes, &sizes, &turn, fresh, NULL);
    if (!status) status = read_history(fresh);
    if (!status) {
        const hf_tally total = hf_profile_total(&reading.live);
        assert_true(total.bytes >= 0 && isfinite(total.bytes + total.objects + total.bytes_variance));
        assert_true(g_utf8_validate(hf_ledger_peek_identity(fresh)->service, -1, NULL));
    }
    assert_true(status == HF_OK || status == HF_ERR_MALFORMED || status == HF_ERR_MISMATCH);
    hf_sketch_sum_fini(&sizes);
    hf_ledger_reader_free(fresh);
    return status != HF_OK;
}

static void test_damage_to_any_word_is_refused_or_harmless(void **state) {
    (void)state;
    allocate(0, 10);
    allocate(1, 20000);
    allocate(1, 20000);
    const hf_tally sample = hf_tally_of_sample(10, 1);
    hf_ledger_join_cohort(&writer, 0, &sample, 1);
    hf_ledger_count_lifetime(&writer, hf_ledger_add_freed_row(&writer, 1, 3), &sample);
    end_host();
    static const size_t starts[] = {0,
                                    offsetof(hf_ledger_file, mailbox),
                                    offsetof(hf_ledger_file, rows),
                                    offsetof(hf_ledger_file, stacks),
                                    offsetof(hf_ledger_file, modules),
                                    offsetof(hf_ledger_file, frames),
                                    offsetof(hf_ledger_file, history.freed),
                                    offsetof(hf_ledger_file, history.cohorts),
                                    offsetof(hf_ledger_file, history.lists[HF_AXIS_BYTES]),
                                    offsetof(hf_ledger_file, sketches[0].all.items) - 400,
                                    offsetof(hf_ledger_file, sketches),
                                    offsetof(hf_ledger_file, identity.description.labels) - 4};
    static const uint32_t damages[] = {UINT32_MAX, INT32_MAX, 0xc0000000, 300};
    const int fd = open(path, O_RDWR);
    int refusals = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        for (off_t at = (off_t)starts[i]; at < (off_t)starts[i] + 448; at += 4) {
            uint32_t original;
            assert_int_equal(pread(fd, &original, 4, at), 4);
            for (size_t j = 0; j < G_N_ELEMENTS(damages); j++) {
                assert_int_equal(pwrite(fd, &damages[j], 4, at), 4);
                refusals += is_refused();
            }
            assert_int_equal(pwrite(fd, &original, 4, at), 4);
        }
    }
    assert_true(refusals > 100 && !is_refused());

    hf_ledger_reader *other;
    assert_int_equal(pwrite(fd, &(uint32_t){2}, 4, offsetof(hf_ledger_file, identity.version)), 4);
    assert_int_equal(hf_ledger_reader_new(&other, path, NULL), HF_ERR_MISMATCH);
    assert_int_equal(ftruncate(fd, 100), 0);
    assert_int_equal(hf_ledger_read(&reading, reader, NULL), HF_ERR_MALFORMED);
    close(fd);
}

static void test_one_uplink_serves_a_spool_and_retires_only_from_an_empty_one(void **state) {
    (void)state;
    hf_spool *rival;
    assert_int_equal(hf_spool_new(&rival, directory, NULL), HF_OK);
    assert_true(hf_spool_needs_uplink(directory));
    assert_int_equal(hf_spool_lock(spool, NULL), HF_OK);
    assert_false(hf_spool_retire(spool));
    assert_int_equal(hf_spool_lock(rival, NULL), HF_ERR_FULL);
    assert_false(hf_spool_needs_uplink(directory));
    hf_spool_set_aside(spool, ID);
    assert_true(hf_spool_retire(spool) && hf_spool_needs_uplink(directory));
    hf_spool_free(rival);
}

static void test_a_scan_lists_ledgers_and_clears_old_drafts(void **state) {
    (void)state;
    g_autofree char *draft = hf_spool_path(spool, ID, HF_SPOOL_DRAFT_SUFFIX);
    struct pollfd watch = {.fd = hf_spool_watch_fd(spool), .events = POLLIN};
    assert_int_equal(poll(&watch, 1, 0), watch.fd >= 0);
    assert_true(g_file_set_contents(draft, "", 0, NULL));
    for (int is_old = 0; is_old < 2; is_old++) {
        if (is_old) g_utime(draft, &(struct utimbuf){0});
        g_autoptr(GArray) entries = NULL;
        assert_int_equal(hf_spool_scan(&entries, spool, NULL), HF_OK);
        assert_int_equal(entries->len, 1);
        assert_string_equal(g_array_index(entries, hf_spool_entry, 0).path, path);
        assert_int_equal(g_file_test(draft, G_FILE_TEST_EXISTS), !is_old);
    }
    assert_int_equal(poll(&watch, 1, 0), 0);
    hf_spool_remove(spool, ID);
    g_rmdir(directory);
    GArray *none;
    assert_int_equal(hf_spool_scan(&none, spool, NULL), HF_ERR_NOT_FOUND);
}

#define WITH_LEDGER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

/* Stack 3 is stack 2, which a runtime named, with two labels. */
static void write_what_the_header_does(void) {
    const uint64_t frame = UINT64_C(7) << HF_LEDGER_LINE_SHIFT | (uint64_t)hf_ledger_add_texts(&writer, "f", "a.lua");
    const uint64_t words[] = {(uint64_t)hf_ledger_add_stack(&writer, &frame, 1, HF_LEDGER_STACK_NAMED),
                              (uint64_t)hf_ledger_add_texts(&writer, "tenant", "acme"),
                              (uint64_t)hf_ledger_add_texts(&writer, "heap", "lua")};
    assert_int_equal(hf_ledger_add_stack(&writer, words, 3, HF_LEDGER_STACK_LABELLED), 3);
    hf_ledger_gc gc = {0};
    hf_collections_add_pause(gc.totals.kinds, 3);
    assert_true(hf_ledger_put_gc(writer.file, &gc, 1));
    assert_true(hf_ledger_put_scan(
        writer.file, &(hf_scan_history){.count = 2, .records = {{1, 2, .scanned_slots = 3}, {.end_ns = 4}}}, 1));
}

/* False if the reader refuses it. What the reader hands out, the server must take. */
static bool push_what_the_header_did(void) {
    static hf_ledger_stack read;
    hf_gc gc, totals;
    hf_scan_history scan;
    hf_ledger_reader_free(reader);
    assert_int_equal(hf_ledger_reader_new(&reader, path, NULL), HF_OK);
    if (hf_ledger_read(&reading, reader, NULL) || hf_ledger_read_stack(&read, reader, 3, NULL) ||
        hf_ledger_read_gc(&gc, &totals, NULL, reader, NULL) || hf_ledger_read_scan(&scan, reader, NULL))
        return false;
    const hf_location location = {"", .frames = &read.frames->named, .frame_count = read.frames->named.function != 0};
    const hf_stack stack = {1, read.flags, &(const hf_location *){&location}, 1, read.labels, read.label_count};
    hf_push push = {
        *hf_ledger_peek_identity(reader), 1, 1, .stacks = &stack, .stack_count = 1, .gc = &gc, .scan = &scan};
    g_autoptr(GByteArray) body = hf_push_encode(&push);
    hf_push *decoded;
    hf_error error;
    if (hf_push_decode(&decoded, body->data, body->len, &error)) fail_msg("%s", error.message);
    hf_push_free(decoded);
    return true;
}

static void test_damaged_labels_names_and_collections_are_refused_or_sound(void **state) {
    (void)state;
    write_what_the_header_does();
    assert_true(push_what_the_header_did());
    hf_ledger_file *file = writer.file;
    const struct {
        void *start;
        size_t size_bytes;
    } parts[] = {{file->calls.texts, 32},      {&file->stacks[2], 16},
                 {&file->frames[2], 32},       {&file->calls.gc[1], 128},
                 {&file->calls.scans[1], 160}, {&file->counters.calls, sizeof file->counters.calls}};
    int refused = 0, trials = 0;
    for (size_t part = 0; part < G_N_ELEMENTS(parts); part++) {
        for (size_t bit = 0; bit < 8 * parts[part].size_bytes; bit++, trials++) {
            ((uint8_t *)parts[part].start)[bit / 8] ^= 1 << bit % 8;
            refused += !push_what_the_header_did();
            ((uint8_t *)parts[part].start)[bit / 8] ^= 1 << bit % 8;
        }
    }
    assert_in_range(refused, trials / 10, trials - trials / 10);
}

static void test_free_blocks_are_read_once_whole_and_only_if_possible(void **state) {
    (void)state;
    hf_free_blocks blocks;
    uint64_t number = 0;
    *hf_ledger_draft_free_blocks(&writer) = (hf_free_blocks){.heap = "old", .bin_count = 1, .bins = {{8, 16, 2, 24}}};
    hf_ledger_publish_free_blocks(&writer);
    hf_free_blocks *draft = hf_ledger_draft_free_blocks(&writer);
    memset(draft, 0xff, sizeof *draft);
    assert_int_equal(hf_ledger_read_free_blocks(&blocks, &number, reader, NULL), HF_OK);
    assert_true(number && blocks.bin_count == 1 && blocks.bins[0].bytes == 24);
    blocks.bin_count = 7;
    assert_int_equal(hf_ledger_read_free_blocks(&blocks, &number, reader, NULL), HF_OK);
    assert_int_equal(blocks.bin_count, 7);
    hf_ledger_publish_free_blocks(&writer);
    assert_int_equal(hf_ledger_read_free_blocks(&blocks, &number, reader, NULL), HF_ERR_MALFORMED);
    *draft = (hf_free_blocks){.bin_count = 1, .bins = {{8, 16, 2, 33}}};
    assert_int_equal(hf_ledger_read_free_blocks(&blocks, &number, reader, NULL), HF_ERR_MALFORMED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_LEDGER(test_the_peak_is_what_a_copy_at_each_new_high_would_be),
        WITH_LEDGER(test_a_stack_reads_back),
        WITH_LEDGER(test_the_end_is_noticed),
        WITH_LEDGER(test_a_host_is_followed_by_its_mapping_where_locks_are_lost),
        WITH_LEDGER(test_each_size_is_taken_once_though_an_uplink_dies_before_saving),
        WITH_LEDGER(test_damage_to_any_word_is_refused_or_harmless),
        WITH_LEDGER(test_damaged_labels_names_and_collections_are_refused_or_sound),
        WITH_LEDGER(test_one_uplink_serves_a_spool_and_retires_only_from_an_empty_one),
        WITH_LEDGER(test_free_blocks_are_read_once_whole_and_only_if_possible),
        WITH_LEDGER(test_a_scan_lists_ledgers_and_clears_old_drafts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
