/* Prints each ledger that is named as one line of JSON, so that the probe can be tested with no uplink or server. After
 * `--brief`, all stacks but the overflow stack are shown as one. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ledger/reader.h"
#include "ledger/reader_allocator.h"
#include "ledger/spool_dir.h"

enum { SHOWN_FRAMES = 4 };

static hf_error error;

static void require(hf_status status) {
    if (!status) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static json_t *hex_json(const uint8_t *bytes, size_t count) {
    char text[2 * HF_MAX_BUILD_ID_BYTES + 1];
    hf_hex(text, bytes, count);
    return json_string(text);
}

static json_t *tally_json(const hf_tally *tally) {
    return json_pack("{sf sf sf sf sf sf}", "bytes", tally->bytes, "objects", tally->objects, "variance",
                     tally->bytes_variance, "samples", tally->samples, "usable", tally->usable_bytes, "birth_byte_s",
                     tally->birth_byte_s);
}

static json_t *rows_json(const hf_profile *profile) {
    json_t *rows = json_array();
    for (const hf_row *row = profile->rows; row < profile->rows + profile->count; row++) {
        json_t *fields = tally_json(&row->tally);
        json_object_set_new(fields, "stack", json_sprintf("%llu", (unsigned long long)row->stack));
        json_array_append_new(rows, fields);
    }
    return rows;
}

/* Only the inner frames, which are all that tests look at, so that a full ledger stays quick to print. */
static json_t *stacks_json(hf_ledger_reader *reader, const hf_profile *profile) {
    json_t *stacks = json_object();
    for (const hf_row *row = profile->rows; row < profile->rows + profile->count; row++) {
        hf_ledger_stack stack;
        require(hf_ledger_read_stack(&stack, reader, row->stack, &error));
        json_t *frames = json_array();
        for (const hf_ledger_frame *frame = stack.frames; frame < stack.frames + (MIN(stack.depth, SHOWN_FRAMES));
             frame++)
            json_array_append_new(
                frames, json_pack("[s?I]", frame->module ? frame->module->path : NULL, (json_int_t)frame->address));
        char key[24];
        snprintf(key, sizeof key, "%llu", (unsigned long long)row->stack);
        json_object_set_new(
            stacks, key,
            json_pack("{si si so}", "flags", (int)stack.flags, "depth", (int)stack.depth, "frames", frames));
    }
    return stacks;
}

static json_t *identity_json(const hf_identity *identity) {
    json_t *labels = json_object();
    for (size_t i = 0; i < identity->label_count; i++)
        json_object_set_new(labels, identity->labels[i].name, json_string(identity->labels[i].value));
    return json_pack("{so so ss ss ss ss so sI sI sI si}", "id", hex_json(identity->instance_id, HF_INSTANCE_ID_BYTES),
                     "parent", hex_json(identity->parent_id, HF_INSTANCE_ID_BYTES), "service", identity->service,
                     "version", identity->version, "allocator", identity->allocator, "warning", identity->warning,
                     "labels", labels, "sample_bytes", (json_int_t)identity->sample_bytes, "push_interval_ns",
                     (json_int_t)identity->push_interval_ns, "start_unix_ns", (json_int_t)identity->start_unix_ns,
                     "pid", (int)identity->pid);
}

static json_t *reading_json(hf_ledger_reader *reader, const hf_ledger_reading *reading) {
    json_t *work = json_object(), *modules = json_object();
    for (size_t i = 0; i < reading->work_count; i++)
        json_object_set_new(work, reading->work[i].unit, json_integer((json_int_t)reading->work[i].count));
    for (size_t i = 0; i < hf_ledger_module_count(reader); i++) {
        const hf_ledger_module *module = hf_ledger_peek_module(reader, i);
        json_object_set_new(modules, module->path, hex_json(module->build_id, module->build_id_bytes));
    }
    const hf_loss *loss = &reading->loss;
    return json_pack("{sb sb sI so so so so so so so s{sI sI sI sI sI sI sI}}", "ended", reading->ended, "exited",
                     reading->exited, "age_ns", (json_int_t)reading->age_ns, "allocated",
                     rows_json(&reading->allocated), "live", rows_json(&reading->live), "peak",
                     rows_json(&reading->peak), "stacks", stacks_json(reader, &reading->allocated), "inherited",
                     tally_json(&reading->inherited), "work", work, "modules", modules, "loss", "dropped_samples",
                     (json_int_t)loss->dropped_samples, "untracked_samples", (json_int_t)loss->untracked_samples,
                     "dropped_frees", (json_int_t)loss->dropped_frees, "truncated_stacks",
                     (json_int_t)loss->truncated_stacks, "overflow_samples", (json_int_t)loss->overflow_samples,
                     "dropped_work", (json_int_t)loss->dropped_work, "bad_calls", (json_int_t)loss->bad_calls);
}

static void add_allocator(json_t *ledger, hf_ledger_reader *reader) {
    hf_ledger_statistics told = {0};
    hf_free_blocks blocks;
    uint64_t number = 0;
    require(hf_ledger_read_statistics(&told, reader, &error));
    require(hf_ledger_read_free_blocks(&blocks, &number, reader, &error));
    json_t *bins = number ? json_array() : NULL;
    for (const hf_free_bin *bin = blocks.bins; number && bin < blocks.bins + blocks.bin_count; bin++)
        json_array_append_new(bins, json_pack("[IIII]", (json_int_t)bin->min_bytes, (json_int_t)bin->max_bytes,
                                              (json_int_t)bin->count, (json_int_t)bin->bytes));
    json_object_set_new(ledger, "free_blocks",
                        number ? json_pack("{ss so}", "heap", blocks.heap, "bins", bins) : json_null());
    json_object_set_new(ledger, "statistics",
                        json_pack("{sI sI sI sI}", "age_ns", (json_int_t)told.age_ns, "cost_ns",
                                  (json_int_t)told.cost_ns, "used_bytes", (json_int_t)told.used_bytes, "live_bytes",
                                  (json_int_t)told.live_bytes));
}

static void merge_stacks(hf_profile *profile) {
    hf_profile merged = {0};
    for (const hf_row *row = profile->rows; row < profile->rows + profile->count; row++)
        hf_tally_add(hf_profile_at(&merged, row->stack != 0, row->size_class), &row->tally);
    hf_profile_fini(profile);
    *profile = merged;
}

int main(int count, char **paths) {
    hf_ledger_reading reading = {0};
    const bool is_brief = count > 1 && strcmp(paths[1], "--brief") == 0;
    for (int i = 1 + is_brief; i < count; i++) {
        hf_ledger_reader *reader;
        require(hf_ledger_reader_new(&reader, paths[i], &error));
        require(hf_ledger_read(&reading, reader, &error));
        if (is_brief) merge_stacks(&reading.allocated);
        json_t *ledger = identity_json(hf_ledger_peek_identity(reader));
        json_object_update_new(ledger, reading_json(reader, &reading));
        add_allocator(ledger, reader);
        json_dumpf(ledger, stdout, JSON_COMPACT);
        putchar('\n');
        json_decref(ledger);
        hf_ledger_reader_free(reader);
    }
    hf_ledger_reading_fini(&reading);
    return 0;
}
