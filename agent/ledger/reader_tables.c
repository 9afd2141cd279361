/* Reading a ledger's counters, rows and modules. */
#include "ledger/reader_internal.h"

#include <math.h>
#include <string.h>

#include "summary/metric.h"

enum { ROWS_PER_COPY = 256, PEAK_ATTEMPTS = 3 };

/* Above anything that a host can count, and low enough for sums over rows to stay finite. */
static const double MAX_SUM = 0x1p62, MAX_PRODUCT = 0x1p160;

static hf_status read_counters(hf_ledger_counters *out, const hf_ledger_reader *reader, hf_error *error) {
    const hf_status status = HF_LEDGER_COPY(out, reader, counters, error);
    if (status) return status;
    if (out->row_count > HF_LEDGER_ROW_ROOM || out->row_count < reader->allocated->len ||
        out->stack_count > HF_LEDGER_MAX_STACKS || out->module_count > HF_LEDGER_MAX_MODULES ||
        out->work_unit_count > HF_MAX_WORK_UNITS ||
        (out->last_age_ns | out->exit_age_ns | out->peak_age_ns | out->calls.heaps_age_ns |
         out->calls.collector_age_ns) > INT64_MAX)
        return hf_ledger_corrupt(reader, "its header is impossible", error);
    return HF_OK;
}

/* Subtracting fractions can leave a sum just below zero. */
static bool settle(double *value, double limit) {
    if (!(fabs(*value) <= limit)) return false;
    if (*value < 0) *value = 0;
    return true;
}

bool hf_ledger_settle_tally(hf_tally *tally) {
    return settle(&tally->bytes, MAX_SUM) && settle(&tally->objects, MAX_SUM) && settle(&tally->samples, MAX_SUM) &&
           settle(&tally->usable_bytes, MAX_SUM) && settle(&tally->bytes_variance, MAX_PRODUCT) &&
           settle(&tally->objects_variance, MAX_PRODUCT) && settle(&tally->birth_byte_s, MAX_PRODUCT);
}

static bool has_shrunk(const hf_tally *now, const hf_tally *before) {
    return now->bytes < before->bytes || now->objects < before->objects || now->samples < before->samples ||
           now->usable_bytes < before->usable_bytes || now->bytes_variance < before->bytes_variance ||
           now->objects_variance < before->objects_variance;
}

static void add_row(hf_profile *profile, const hf_ledger_row *row, const hf_tally *tally) {
    if (!hf_tally_is_empty(tally)) hf_tally_add(hf_profile_at(profile, row->stack, row->size_class), tally);
}

static bool take_row(hf_ledger_reading *reading, hf_ledger_row *row, hf_tally *before,
                     const hf_ledger_counters *counters) {
    if (row->stack >= counters->stack_count ||
        (row->size_class >= HF_SIZE_CLASS_COUNT && row->size_class != HF_SIZE_CLASS_UNKNOWN) ||
        !hf_ledger_settle_tally(&row->allocated) || !hf_ledger_settle_tally(&row->live) ||
        !hf_ledger_settle_tally(&row->at_peak) || has_shrunk(&row->allocated, before))
        return false;
    row->allocated.birth_byte_s = 0;
    *before = row->allocated;
    add_row(&reading->allocated, row, &row->allocated);
    add_row(&reading->live, row, &row->live);
    if (row->is_of_other_heap) return true;
    hf_tally_add(&reading->malloc_live, &row->live);
    add_row(&reading->peak, row, row->peak_epoch >= counters->peak_epoch ? &row->at_peak : &row->live);
    return true;
}

static hf_status read_rows(hf_ledger_reading *reading, hf_ledger_reader *reader, const hf_ledger_counters *counters,
                           hf_error *error) {
    hf_profile_clear(&reading->allocated);
    hf_profile_clear(&reading->live);
    hf_profile_clear(&reading->peak);
    reading->malloc_live = (hf_tally){0};
    const uint32_t count = counters->row_count;
    g_array_set_size(reader->allocated, count);
    hf_profile_reserve(&reading->allocated, count);
    hf_ledger_row rows[ROWS_PER_COPY];
    for (uint32_t first = 0; first < count; first += ROWS_PER_COPY) {
        const uint32_t batch = MIN(count - first, ROWS_PER_COPY);
        const size_t offset = offsetof(hf_ledger_file, rows) + first * sizeof *rows;
        const hf_status status = hf_ledger_copy(rows, reader, offset, batch * sizeof *rows, error);
        if (status) return status;
        for (uint32_t i = 0; i < batch; i++)
            if (!take_row(reading, &rows[i], &g_array_index(reader->allocated, hf_tally, first + i), counters))
                return hf_ledger_corrupt(reader, "a row is impossible", error);
    }
    return HF_OK;
}

/* A new peak during the copy leaves a mix of two. That is tried again, but a heap that keeps growing must be read too:
 * its peak_number changes, so the mix is replaced by the next reading. */
static hf_status read_profiles(hf_ledger_reading *reading, hf_ledger_counters *counters, hf_ledger_reader *reader,
                               hf_error *error) {
    for (int attempt = 1;; attempt++) {
        uint64_t peak_epoch;
        hf_status status = read_counters(counters, reader, error);
        if (!status) status = read_rows(reading, reader, counters, error);
        if (!status) status = HF_LEDGER_COPY(&peak_epoch, reader, counters.peak_epoch, error);
        if (status || peak_epoch == counters->peak_epoch || attempt == PEAK_ATTEMPTS) return status;
    }
}

static hf_status read_new_modules(hf_ledger_reader *reader, uint32_t count, hf_error *error) {
    while (reader->modules->len < count) {
        hf_ledger_module_entry entry;
        const hf_status status = HF_LEDGER_COPY(&entry, reader, modules[reader->modules->len], error);
        if (status) return status;
        if (entry.build_id_bytes > HF_MAX_BUILD_ID_BYTES)
            return hf_ledger_corrupt(reader, "a build id is too long", error);
        entry.path[sizeof entry.path - 1] = '\0';
        hf_ledger_module *module = g_new0(hf_ledger_module, 1);
        module->path = g_string_chunk_insert(reader->texts, entry.path);
        module->build_id_bytes = entry.build_id_bytes;
        memcpy(module->build_id, entry.build_id, entry.build_id_bytes);
        g_ptr_array_add(reader->modules, module);
    }
    return HF_OK;
}

static hf_status read_work(hf_ledger_reading *reading, hf_ledger_reader *reader, const hf_ledger_counters *counters,
                           hf_error *error) {
    reading->work_count = counters->work_unit_count;
    for (size_t unit = 0; unit < reading->work_count; unit++) {
        if (!reader->work_units[unit]) {
            char name[HF_MAX_WORK_UNIT_BYTES + 1];
            const hf_status status = HF_LEDGER_COPY(name, reader, work_units[unit], error);
            if (status) return status;
            if (!*name) return hf_ledger_corrupt(reader, "a work unit has no name", error);
            reader->work_units[unit] = hf_ledger_keep_text(reader, name, sizeof name);
        }
        reading->work[unit] = (hf_work){.unit = reader->work_units[unit]};
        for (size_t stripe = 0; stripe < HF_LEDGER_WORK_STRIPES; stripe++)
            reading->work[unit].count += counters->work[stripe][unit];
    }
    return HF_OK;
}

static hf_status read_warning(hf_ledger_reader *reader, const hf_ledger_counters *counters, hf_error *error) {
    if (!counters->warning_count) reader->identity.warning = hf_ledger_bad_call_warning(counters->calls.first_bad_call);
    if (!counters->warning_count || reader->has_host_warning) return HF_OK;
    char warning[HF_MAX_WARNING_BYTES];
    const hf_status status = HF_LEDGER_COPY(warning, reader, warning, error);
    if (!status) reader->identity.warning = hf_ledger_keep_text(reader, warning, sizeof warning);
    reader->has_host_warning = !status;
    /* Such a probe sees no allocation, which is not to say that there is none. */
    if (g_str_has_prefix(reader->identity.warning, "shadowed")) reader->identity.lacks = (1 << HF_PEAK_BYTES) - 1;
    return status;
}

static hf_status read_age(hf_ledger_reading *reading, hf_ledger_reader *reader, const hf_ledger_counters *counters,
                          hf_error *error) {
    /* An earlier uplink's heartbeat is a sign of life too. */
    uint64_t heartbeat_age_ns = 0;
    if (reading->ended) {
        const hf_status status = HF_LEDGER_COPY(&heartbeat_age_ns, reader, mailbox.heartbeat_age_ns, error);
        if (status) return status;
        if (heartbeat_age_ns > INT64_MAX) return hf_ledger_corrupt(reader, "its heartbeat is impossible", error);
    }
    const uint64_t signs_ns[] = {heartbeat_age_ns,      counters->last_age_ns,        counters->peak_age_ns,
                                 counters->exit_age_ns, counters->calls.heaps_age_ns, counters->calls.collector_age_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(signs_ns); i++) reader->alive_age_ns = MAX(reader->alive_age_ns, signs_ns[i]);
    reading->age_ns = reader->alive_age_ns;
    return HF_OK;
}

static hf_status read_ledger(hf_ledger_reading *reading, hf_ledger_reader *reader, bool wants_rows, hf_error *error) {
    reading->ended = !hf_ledger_is_alive(reader);
    hf_ledger_counters counters;
    hf_status status =
        wants_rows ? read_profiles(reading, &counters, reader, error) : read_counters(&counters, reader, error);
    if (!status) status = read_new_modules(reader, counters.module_count, error);
    if (!status) status = read_work(reading, reader, &counters, error);
    if (!status) status = read_warning(reader, &counters, error);
    if (!status) status = read_age(reading, reader, &counters, error);
    if (status) return status;

    hf_tally inherited = counters.inherited;
    if (!hf_ledger_settle_tally(&inherited))
        return hf_ledger_corrupt(reader, "its inherited heap is impossible", error);
    reading->inherited = (hf_tally){.bytes = inherited.bytes,
                                    .objects = inherited.objects,
                                    .bytes_variance = inherited.bytes_variance,
                                    .objects_variance = inherited.objects_variance};
    reading->exited = counters.exit_age_ns != 0;
    /* The last reading is the only one that no change can have run through, so its peak replaces any other. */
    reading->peak_number = counters.peak_epoch ? 2 * counters.peak_epoch + reading->ended : 0;
    reading->peak_age_ns = counters.peak_age_ns;
    reading->loss = (hf_loss){.dropped_samples = counters.loss[HF_LOSS_DROPPED_SAMPLES],
                              .untracked_samples = counters.loss[HF_LOSS_UNTRACKED_SAMPLES],
                              .dropped_frees = counters.loss[HF_LOSS_DROPPED_FREES],
                              .truncated_stacks = counters.loss[HF_LOSS_TRUNCATED_STACKS],
                              .overflow_samples = counters.loss[HF_LOSS_OVERFLOW_SAMPLES],
                              .dropped_work = counters.loss[HF_LOSS_DROPPED_WORK],
                              .bad_calls = counters.loss[HF_LOSS_BAD_CALLS]};
    reader->calls = counters.calls;
    reader->stack_count = counters.stack_count;
    reader->history = counters.history;
    reading->traffic_bytes = counters.history.traffic_bytes;
    reading->peak_traffic_bytes = counters.history.peak_traffic_bytes;
    return wants_rows ? hf_ledger_read_freed(&reading->freed, reader, error) : HF_OK;
}

hf_status hf_ledger_read(hf_ledger_reading *reading, hf_ledger_reader *reader, hf_error *error) {
    return read_ledger(reading, reader, true, error);
}

hf_status hf_ledger_skim(hf_ledger_reading *reading, hf_ledger_reader *reader, hf_error *error) {
    return read_ledger(reading, reader, false, error);
}

void hf_ledger_reading_fini(hf_ledger_reading *reading) {
    hf_profile_fini(&reading->allocated);
    hf_profile_fini(&reading->live);
    hf_profile_fini(&reading->peak);
    hf_profile_fini(&reading->freed);
    *reading = (hf_ledger_reading){0};
}

size_t hf_ledger_module_count(const hf_ledger_reader *reader) { return reader->modules->len; }

const hf_ledger_module *hf_ledger_peek_module(const hf_ledger_reader *reader, size_t index) {
    return reader->modules->pdata[index];
}
