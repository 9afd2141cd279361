/* Taking the size sketches. The host fills one pair; the other keeps what was last taken until the next take, in case
 * the uplink dies before it has saved it. */
#include "ledger/reader_internal.h"

#include <errno.h>
#include <unistd.h>

enum { SETTLE_ATTEMPTS = 50, SETTLE_PAUSE_US = 200 };

static hf_status store(hf_ledger_reader *reader, size_t offset, const void *value, size_t size_bytes, hf_error *error) {
    if (pwrite(reader->fd, value, size_bytes, (off_t)offset) == (ssize_t)size_bytes) return HF_OK;
    return hf_fail(error, HF_ERR_IO, "cannot write to the ledger %s: %s", reader->path, g_strerror(errno));
}

/* Lets the host finish a sample that it began before the turn. One that is stopped there loses at most that sample. */
static hf_status let_host_finish(hf_ledger_reader *reader, hf_error *error) {
    uint64_t first = 0, changes = 0;
    for (int attempt = 0; attempt < SETTLE_ATTEMPTS; attempt++) {
        const hf_status status = HF_LEDGER_COPY(&changes, reader, counters.changes, error);
        if (!attempt) first = changes;
        if (status || changes % 2 == 0 || changes != first) return status;
        if (attempt) g_usleep(SETTLE_PAUSE_US);
    }
    return HF_OK;
}

static hf_status start_turn(hf_ledger_reader *reader, uint64_t turn, hf_error *error) {
    const uint32_t empty = 0;
    hf_status status =
        store(reader, offsetof(hf_ledger_file, sketches[turn % 2].all.count), &empty, sizeof empty, error);
    if (!status)
        status = store(reader, offsetof(hf_ledger_file, sketches[turn % 2].large.count), &empty, sizeof empty, error);
    if (!status) status = store(reader, offsetof(hf_ledger_file, mailbox.sketch_turn), &turn, sizeof turn, error);
    return status ? status : let_host_finish(reader, error);
}

static bool is_sound(const hf_sketch *sketch) {
    if (sketch->count > HF_SKETCH_COUNTERS) return false;
    for (const hf_sketch_item *item = sketch->items; item < sketch->items + sketch->count; item++)
        if (item->error_bytes > item->bytes || item->bytes >> 62 || item->size_bytes > INT64_MAX) return false;
    return true;
}

static hf_status read_turn(hf_ledger_sketches *out, hf_ledger_reader *reader, uint64_t turn, hf_error *error) {
    const hf_status status = HF_LEDGER_COPY(out, reader, sketches[turn % 2], error);
    if (status || (is_sound(&out->all) && is_sound(&out->large))) return status;
    return hf_ledger_corrupt(reader, "a sketch is impossible", error);
}

static void add_sketch(hf_sketch_sum *sum, hf_sketch *sketch) {
    hf_sketch_sum_add(sum, &(hf_sketch_list){sketch->items, sketch->count, hf_sketch_floor(sketch)});
}

hf_status hf_ledger_take_sketches(hf_sketch_sum *sizes, hf_sketch_sum *large_sizes, uint64_t *turn,
                                  hf_ledger_reader *reader, hf_error *error) {
    uint64_t current;
    hf_status status = HF_LEDGER_COPY(&current, reader, mailbox.sketch_turn, error);
    if (status) return status;
    if (current > INT64_MAX) return hf_ledger_corrupt(reader, "its turn is impossible", error);
    if (*turn > current) return HF_OK; /* The last sizes of an ended host have been taken. */

    const bool again = *turn < current, ended = !hf_ledger_is_alive(reader);
    /* Starting a turn empties the pair that is being delivered again, so that must wait until it has been saved. */
    const bool takes_current = ended || !again;
    hf_ledger_sketches taken[2];
    size_t count = 0;
    if (again) status = read_turn(&taken[count++], reader, current - 1, error);
    if (!status && takes_current && !ended) status = start_turn(reader, current + 1, error);
    if (!status && takes_current) status = read_turn(&taken[count++], reader, current, error);
    if (status) return status;
    for (size_t i = 0; i < count; i++) {
        add_sketch(sizes, &taken[i].all);
        add_sketch(large_sizes, &taken[i].large);
    }
    *turn = current + takes_current;
    return HF_OK;
}
