#include "wire/codec.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "summary/order.h"
#include "wire/decoder.h"

/* Honest pushes unpack to under 8 times their size; empty submessages and unknown fields reach 60 times. */
enum { BUDGET_PER_INPUT_BYTE = 16, BUDGET_BASE_BYTES = 64 << 10 };
static const uint64_t MAX_AGE_NS = UINT64_C(100) * 366 * 86400 * HF_NS_PER_S;

static void *budgeted_alloc(void *context, size_t size_bytes) {
    hf_decoder *decoder = context;
    const size_t charge_bytes = MAX(size_bytes, 16);
    decoder->over_budget |= charge_bytes > decoder->budget_bytes;
    if (decoder->over_budget) return NULL;
    decoder->budget_bytes -= charge_bytes;
    return hf_arena_take(&decoder->message, size_bytes);
}

static void keep(void *context, void *pointer) {
    (void)context;
    (void)pointer;
}

static bool is_inheritable(const hf_tally *tally) {
    return hf_is_within(tally->bytes, HF_MAX_QUANTITY) && hf_is_within(tally->objects, HF_MAX_QUANTITY) &&
           hf_is_within(tally->bytes_variance, HF_MAX_SQUARED) && hf_is_within(tally->objects_variance, HF_MAX_SQUARED);
}

static hf_status decode_sketch(hf_sketch_list *out, hf_decoder *decoder, const Hf__Sketch *m, const char *name) {
    if (!m) return HF_OK;
    const size_t count = m->n_sizes;
    if (m->n_bytes != count || (m->n_errors && m->n_errors != count))
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "the columns of `%s` differ in length", name);
    if (count > HF_MAX_SKETCH_ITEMS)
        return hf_fail(decoder->error, HF_ERR_LIMIT, "`%s` has %zu sizes; the limit is %d", name, count,
                       HF_MAX_SKETCH_ITEMS);
    hf_sketch_item *items = hf_decoder_take(decoder, count * sizeof *items);
    hf_ordered order[HF_MAX_SKETCH_ITEMS];
    for (size_t i = 0; i < count; i++) order[i] = (hf_ordered){m->sizes[i], i};
    hf_order_sort(order, count);
    for (size_t i = 0; i < count; i++) {
        items[i] =
            (hf_sketch_item){order[i].key, m->bytes[order[i].index], m->n_errors ? m->errors[order[i].index] : 0};
        if (i && items[i].size_bytes == items[i - 1].size_bytes)
            return hf_fail(decoder->error, HF_ERR_MALFORMED, "`%s` lists size %" PRIu64 " twice", name,
                           items[i].size_bytes);
        if (items[i].error_bytes > items[i].bytes || items[i].size_bytes > INT64_MAX ||
            (double)items[i].bytes > HF_MAX_QUANTITY)
            return hf_fail(decoder->error, HF_ERR_MALFORMED, "`%s` has an impossible weight or error for size %" PRIu64,
                           name, items[i].size_bytes);
    }
    if ((double)m->floor_bytes > HF_MAX_QUANTITY)
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "`%s` has an impossible floor", name);
    *out = (hf_sketch_list){items, count, m->floor_bytes};
    return HF_OK;
}

static hf_status decode_work(hf_decoder *decoder, const Hf__Push *m) {
    hf_push *push = &decoder->push;
    if (m->n_work > HF_MAX_WORK_UNITS)
        return hf_fail(decoder->error, HF_ERR_LIMIT, "the push has %zu work units; the limit is %d", m->n_work,
                       HF_MAX_WORK_UNITS);
    for (; push->work_count < m->n_work; push->work_count++) {
        const Hf__Work *given = m->work[push->work_count];
        hf_work *work = &push->work[push->work_count];
        const hf_status status =
            hf_decode_text(&work->unit, decoder, given->unit, HF_MAX_WORK_UNIT_BYTES, "a work unit");
        if (status) return status;
        if (!*work->unit) return hf_fail(decoder->error, HF_ERR_MALFORMED, "a work unit has no name");
        work->count = given->count;
    }
    return HF_OK;
}

static hf_status decode_gauges(hf_decoder *decoder, const Hf__Gauges *m) {
    if (!m) return HF_OK;
#define X(field) decoder->push.gauges.field = m->field;
    HF_EACH_GAUGE(X)
#undef X
    decoder->push.gauges.inherited = (hf_tally){.bytes = (double)m->inherited_bytes,
                                                .objects = m->inherited_objects,
                                                .bytes_variance = m->inherited_bytes_variance,
                                                .objects_variance = m->inherited_objects_variance};
    if (is_inheritable(&decoder->push.gauges.inherited)) return HF_OK;
    return hf_fail(decoder->error, HF_ERR_MALFORMED, "an inherited figure is negative, not a number or too large");
}

static hf_status decode_header(hf_decoder *decoder, const Hf__Push *m) {
    hf_push *push = &decoder->push;
    if (!m->protocol_version)
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "the body is not a push: it has no protocol_version");
    if (m->protocol_version > HF_PROTOCOL_VERSION)
        return hf_fail(decoder->error, HF_ERR_MISMATCH,
                       "protocol_version %u is newer than %d, which this server speaks; upgrade the server",
                       m->protocol_version, HF_PROTOCOL_VERSION);
    if (!m->first_sequence || m->last_sequence < m->first_sequence || m->last_sequence > INT64_MAX)
        return hf_fail(decoder->error, HF_ERR_MALFORMED,
                       "the sequence range must start at 1 or more and not run backwards");
    if (m->end_age_ns < m->start_age_ns)
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "the span ends before it starts");
    if (m->end_age_ns > MAX_AGE_NS || m->sent_age_ns > MAX_AGE_NS || (m->peak && m->peak->age_ns > MAX_AGE_NS))
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "an age is over 100 years");
    push->first_sequence = m->first_sequence;
    push->last_sequence = m->last_sequence;
    push->start_age_ns = m->start_age_ns;
    push->end_age_ns = m->end_age_ns;
    push->sent_age_ns = m->sent_age_ns;
    push->sent_unix_ns = m->sent_unix_ns;
    push->complete = m->complete;
    push->final = m->final;
    push->has_peak = m->peak != NULL;
    push->peak_age_ns = m->peak ? m->peak->age_ns : 0;
    push->peak_traffic_bytes = m->peak ? m->peak->traffic_bytes : 0;
#define X(field) push->loss.field = m->loss ? m->loss->field : 0;
    HF_EACH_LOSS(X)
#undef X
    return HF_OK;
}

static hf_status decode_message(hf_decoder *decoder, const uint8_t *body, size_t size_bytes) {
    hf_push *push = &decoder->push;
    ProtobufCAllocator allocator = {budgeted_alloc, keep, decoder};
    const Hf__Push *m = hf__push__unpack(&allocator, size_bytes, body);
    if (!m && decoder->over_budget)
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "the body is not a push: it unpacks to over %d times its size",
                       BUDGET_PER_INPUT_BYTE);
    if (!m)
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "the body is not a protobuf Push message, or is cut short");
    hf_status status = decode_header(decoder, m);
    if (!status) status = hf_decode_identity(decoder, m->identity);
    if (!status) status = hf_decode_stacks(decoder, m->stacks);
    if (!status) status = hf_decode_rows(&push->allocated, decoder->error, m->allocated, "allocated");
    if (!status) status = hf_decode_rows(&push->live, decoder->error, m->live, "live");
    if (!status)
        status = hf_decode_plain_rows(&push->plain[HF_PLAIN_ALLOCATED], &push->allocated, decoder, m->plain_allocated,
                                      "plain_allocated");
    if (!status)
        status = hf_decode_plain_rows(&push->plain[HF_PLAIN_LIVE], &push->live, decoder, m->plain_live, "plain_live");
    if (!status && m->peak) status = hf_decode_rows(&push->peak, decoder->error, m->peak->rows, "peak");
    if (!status) status = decode_sketch(&push->sizes, decoder, m->sizes, "sizes");
    if (!status) status = decode_sketch(&push->large_sizes, decoder, m->large_sizes, "large_sizes");
    if (!status) status = decode_work(decoder, m);
    if (!status) status = decode_gauges(decoder, m->gauges);
    if (!status) status = hf_decode_details(decoder, m);
    return status;
}

hf_status hf_push_decode(hf_push **out, const uint8_t *body, size_t size_bytes, hf_error *error) {
    if (size_bytes > HF_MAX_PUSH_BYTES)
        return hf_fail(error, HF_ERR_LIMIT, "the push is %zu bytes long; the limit is %d", size_bytes,
                       HF_MAX_PUSH_BYTES);
    hf_decoder *decoder = g_new0(hf_decoder, 1);
    decoder->budget_bytes = BUDGET_BASE_BYTES + BUDGET_PER_INPUT_BYTE * size_bytes;
    decoder->error = error;
    const hf_status status = decode_message(decoder, body, size_bytes);
    hf_arena_fini(&decoder->message);
    if (status)
        hf_push_free(&decoder->push);
    else
        *out = &decoder->push;
    return status;
}

void hf_push_free(hf_push *push) {
    if (!push) return;
    hf_decoder *decoder = (hf_decoder *)push;
    hf_profile_fini(&push->allocated);
    hf_profile_fini(&push->live);
    hf_profile_fini(&push->peak);
    hf_profile_fini(&push->freed);
    for (int i = 0; i < HF_SNAPSHOT_LIST_COUNT; i++) hf_snapshots_fini(&push->snapshots[i]);
    hf_arena_fini(&decoder->kept);
    g_free(decoder);
}
