#include "fuzz/inputs.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ledger/reader_allocator.h"
#include "ledger/reader_collector.h"
#include "ledger/reader_history.h"
#include "ledger/writer_allocator.h"
#include "ledger/writer_calls.h"
#include "ledger/writer_samples.h"
#include "wire/codec.h"

/* Where each starts, and how much of it the sound ledger fills or a patch may. */
#define TABLE(field, size_bytes)                                                                                       \
    { offsetof(hf_ledger_file, field), size_bytes }
static const struct {
    size_t offset, size_bytes;
} TABLES[] = {
    TABLE(identity, 1024),
    TABLE(mailbox, 16),
    TABLE(counters, sizeof(hf_ledger_counters)),
    TABLE(counters, 160),
    TABLE(counters.history, sizeof(hf_ledger_history_counters)),
    TABLE(warning, 64),
    TABLE(work_units, 256),
    TABLE(sketches, 2 * sizeof(hf_ledger_sketches)),
    TABLE(rows, 4 * sizeof(hf_ledger_row)),
    TABLE(stacks, 48),
    TABLE(modules, 128),
    TABLE(frames, 64),
    TABLE(calls.gc[1], sizeof(hf_ledger_gc)),
    TABLE(calls.scans[1], 160),
    TABLE(calls.texts, 64),
    TABLE(free_blocks.slots[1], 384),
    TABLE(history.freed, 128),
    TABLE(history.cohorts, 256),
    TABLE(history.lists[0], 512),
    TABLE(history.lists[1], 512),
    TABLE(history.trees[0], 64),
    TABLE(history.trees[1], 64),
};

static void write_allocations(hf_ledger_writer *writer) {
    hf_ledger_add_module(writer, &(hf_ledger_module_entry){.build_id_bytes = 20, .path = "/bin/app"});
    const uint64_t native[] = {UINT64_C(1) << HF_LEDGER_FRAME_MODULE_SHIFT | 0x1234, 0};
    const uint64_t named[] = {(uint64_t)hf_ledger_add_texts(writer, "parse", "parse.ml")};
    const uint64_t labelled[] = {1, (uint64_t)hf_ledger_add_texts(writer, "route", "cart")};
    hf_ledger_add_stack(writer, native, 2, HF_LEDGER_STACK_CUT);
    hf_ledger_add_stack(writer, named, 1, HF_LEDGER_STACK_NAMED);
    hf_ledger_add_stack(writer, labelled, 2, HF_LEDGER_STACK_LABELLED);
    const hf_tally sample = hf_tally_of_sample(100000, 4096);
    for (uint32_t row = 0; row < 3; row++) {
        const uint64_t age_ns = (row + 1) * UINT64_C(1000000000);
        hf_ledger_add_row(writer, row + 1, 10);
        hf_ledger_count_alloc(writer, row, 100000, &sample, age_ns);
        hf_ledger_join_cohort(writer, row, &sample, age_ns);
    }
    hf_ledger_count_lifetime(writer, hf_ledger_add_freed_row(writer, 1, 3), &sample);
}

static void write_sound_ledger(hf_ledger_file *file) {
    hf_ledger_writer writer;
    const hf_ledger_identity identity = {
        .pid = 1,
        .instance_id = {7},
        .description = {4096, 1000000000, .service = "app", .label_count = 1, .labels = {{"host", "a"}}}};
    if (!hf_ledger_writer_init(&writer, file, -1, &identity)) g_error("no room for a ledger");
    write_allocations(&writer);
    hf_ledger_count_work(file, 0, hf_ledger_add_work_unit(&writer, "request"), 5);
    hf_ledger_warn(&writer, "a warning");
    hf_ledger_put_statistics(&writer, &(hf_ledger_statistics){.age_ns = 1, .used_bytes = 9}, 0);
    *hf_ledger_draft_free_blocks(&writer) = (hf_free_blocks){.bin_count = 1, .bins = {{16, 32, 2, 48}}};
    hf_ledger_publish_free_blocks(&writer);
    hf_ledger_gc gc = {0};
    hf_collections_add_pause(&gc.totals.kinds[0], 5000);
    hf_recent_max_add(&gc.pauses_ns[0], 1, 5000);
    hf_ledger_put_gc(file, &gc, 1);
    hf_scan_history scan = {0};
    hf_scan_history_add(&scan, &(hf_scan_record){.end_ns = 9, .threads = 1});
    hf_ledger_put_scan(file, &scan, 1);
}

static void write_ledger(const char *path, const uint8_t *patch, const uint8_t *end) {
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || ftruncate(fd, sizeof(hf_ledger_file))) g_error("cannot make %s", path);
    hf_ledger_file *file = mmap(NULL, sizeof *file, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    write_sound_ledger(file);
    while (end - patch > 4) {
        const size_t table = patch[0] % G_N_ELEMENTS(TABLES), offset = patch[1] | (size_t)patch[2] << 8;
        const size_t length = MIN(patch[3], (size_t)(end - patch) - 4);
        memcpy((char *)file + TABLES[table].offset + offset % TABLES[table].size_bytes, patch + 4, length);
        patch += 4 + length;
    }
    file->identity.pid_namespace = 0; /* So that the reader looks for no real process. */
    munmap(file, sizeof *file);
}

static void check_rows(const hf_profile *rows) {
    for (const hf_row *row = rows->rows; rows->count && row < rows->rows + rows->count; row++) {
        const hf_tally *t = &row->tally;
        const double values[] = {t->bytes,          t->objects,          t->samples,     t->usable_bytes,
                                 t->bytes_variance, t->objects_variance, t->birth_byte_s};
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            if (!isfinite(values[i]) || values[i] < 0) g_error("a row has the value %g", values[i]);
    }
}

static hf_status read_stacks(hf_ledger_reader *reader, const hf_profile *rows, hf_error *error) {
    static hf_ledger_stack stack;
    hf_status status = HF_OK;
    check_rows(rows);
    for (size_t i = 0; !status && i < rows->count; i++)
        status = hf_ledger_read_stack(&stack, reader, rows->rows[i].stack, error);
    return status;
}

static hf_status read_history(hf_push *push, hf_ledger_reader *reader, const hf_ledger_reading *reading,
                              hf_error *error) {
    hf_status status = hf_ledger_read_ages(&push->snapshots[HF_SNAPSHOTS_OF_AGES], reader, reading, error);
    for (hf_axis axis = 0; !status && axis < HF_AXIS_COUNT; axis++) {
        hf_ledger_timeline_reading timeline = {0};
        status = hf_ledger_read_timeline(&timeline, reader, reading, axis, error);
        push->snapshots[axis] = timeline.snapshots;
    }
    return status;
}

/* The wire's limits are tighter than the reader's. The uplink sets aside a ledger whose push is past them. */
static hf_status check_push(hf_push push, const hf_ledger_reading *reading, hf_error *error) {
    push.first_sequence = push.last_sequence = 1;
    push.end_age_ns = reading->age_ns;
    push.allocated = reading->allocated, push.live = reading->live, push.freed = reading->freed;
    push.has_peak = true, push.peak = reading->peak, push.peak_age_ns = reading->peak_age_ns;
    push.loss = reading->loss;
    push.gauges.inherited = reading->inherited;
    push.work_count = reading->work_count;
    memcpy(push.work, reading->work, sizeof push.work);
    g_autoptr(GByteArray) body = hf_push_encode(&push);
    hf_push *decoded = NULL;
    const hf_status status = hf_push_decode(&decoded, body->data, body->len, error);
    hf_push_free(decoded);
    return status;
}

static hf_status read_all(hf_ledger_reader *reader, hf_error *error) {
    hf_ledger_reading reading = {0};
    hf_push push = {0};
    hf_gc gc = {0}, totals;
    hf_scan_history scan = {0};
    hf_free_blocks blocks;
    hf_sketch_sum sizes = {0}, large_sizes = {0};
    uint64_t blocks_number = 0;
    hf_status status = hf_ledger_read(&reading, reader, error);
    if (!status) status = read_stacks(reader, &reading.allocated, error);
    if (!status) status = read_stacks(reader, &reading.live, error);
    if (!status) status = read_stacks(reader, &reading.peak, error);
    if (!status) status = read_stacks(reader, &reading.freed, error);
    if (!status) status = read_history(&push, reader, &reading, error);
    for (const hf_snapshots *list = push.snapshots; list < push.snapshots + HF_SNAPSHOT_LIST_COUNT; list++)
        for (size_t i = 0; !status && i < list->count; i++) status = read_stacks(reader, &list->items[i].rows, error);
    if (!status) status = hf_ledger_read_gc(&gc, &totals, NULL, reader, error);
    if (!status) status = hf_ledger_read_scan(&scan, reader, error);
    if (!status) status = hf_ledger_read_statistics(&(hf_ledger_statistics){0}, reader, error);
    if (!status) status = hf_ledger_read_free_blocks(&blocks, &blocks_number, reader, error);
    if (!status) status = hf_ledger_take_sketches(&sizes, &large_sizes, &(uint64_t){0}, reader, error);
    push.identity = *hf_ledger_peek_identity(reader);
    push.gc = hf_gc_is_empty(&gc) ? NULL : &gc;
    push.scan = scan.count ? &scan : NULL;
    push.free_blocks = blocks_number ? &blocks : NULL;
    push.sizes = hf_sketch_sum_cut(&sizes, HF_MAX_SKETCH_ITEMS);
    push.large_sizes = hf_sketch_sum_cut(&large_sizes, HF_MAX_SKETCH_ITEMS);
    if (!status) status = check_push(push, &reading, error);
    free((void *)push.sizes.items);
    free((void *)push.large_sizes.items);
    for (size_t i = 0; i < HF_SNAPSHOT_LIST_COUNT; i++) hf_snapshots_fini(&push.snapshots[i]);
    hf_sketch_sum_fini(&sizes);
    hf_sketch_sum_fini(&large_sizes);
    hf_ledger_reading_fini(&reading);
    return status;
}

bool hf_fuzz_ledger(const uint8_t *data, size_t size_bytes) {
    g_autofree char *path = g_build_filename(hf_fuzz_scratch(), "ledger", NULL);
    write_ledger(path, data, data + size_bytes);
    hf_ledger_reader *reader = NULL;
    hf_error error = {""};
    hf_status status = hf_ledger_reader_new(&reader, path, &error);
    if (!status) status = read_all(reader, &error);
    hf_ledger_reader_free(reader);
    if (status == HF_ERR_IO || (status && !*error.message))
        g_error("a refusal has no lasting cause: %s", error.message);
    return !status;
}
