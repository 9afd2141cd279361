#include "pyroscope/heap.h"

#include <errno.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"

/* A time past 2099, or a span of ten years, is a mistake, and would be too much for the wire. */
static const int64_t LATEST_UNIX_NS = INT64_C(4102444800) * HF_NS_PER_S, LONGEST_SPAN_NS = 3650 * 86400 * HF_NS_PER_S;

static hf_status load(hf_heap *out, GString *content, hf_error *error) {
    FILE *file = fmemopen(content->str, content->len, "r");
    if (!file) return hf_fail(error, HF_ERR_IO, "cannot read the profile: %s", g_strerror(errno));
    hf_input *input;
    hf_status status = hf_input_open(&input, file, NULL, error);
    if (!status) status = hf_pprof_load(&out->facts, &out->reading, input, error);
    hf_input_close(input);
    fclose(file);
    return status == HF_ERR_MISMATCH ? HF_ERR_NOT_FOUND : status;
}

hf_status hf_heap_read(hf_heap *out, hf_slice packed, size_t *budget_bytes, hf_error *error) {
    hf_reading_init(&out->reading, &(hf_identity){.allocator = "", .warning = ""});
    g_autoptr(GString) content = g_string_new(NULL);
    hf_status status = hf_upload_unpack(content, budget_bytes, packed, error);
    if (!status) status = content->len ? load(out, content, error) : HF_ERR_NOT_FOUND;
    if (status) return status;
    hf_pprof_facts *facts = &out->facts;
    if (facts->negative_live && !(facts->source.metrics & HF_HAS_ALLOCATED))
        return hf_fail(error, HF_ERR_MALFORMED,
                       "sample %" PRIu64 " has a negative value in use; send levels, not changes",
                       facts->negative_live);
    if (facts->negative_live) hf_pprof_drop_live(facts, &out->reading);
    hf_reading_finish(&out->reading, &facts->source);
    out->reading.push.identity.lacks |= HF_LACKS_AGENT;
    out->digest = XXH3_64bits(content->str, content->len);
    return HF_OK;
}

void hf_heap_fini(hf_heap *heap) { hf_reading_fini(&heap->reading); }

hf_arrival hf_heap_arrival(const hf_heap *heap, const hf_upload *upload) {
    const hf_source *source = &heap->facts.source;
    const int64_t taken_ns = source->end_unix_ns < LATEST_UNIX_NS ? source->end_unix_ns : 0;
    const int64_t told_ns = upload->until_ns ? upload->until_ns : taken_ns;
    const int64_t span[] = {GINT64_TO_LE(upload->from_ns), GINT64_TO_LE(upload->until_ns)};
    const uint64_t digest = XXH3_64bits_withSeed(span, sizeof span, heap->digest);
    hf_arrival arrival = {.from_ns = upload->from_ns,
                          .end_ns = told_ns ? told_ns : hf_clock_unix_ns(),
                          .digest = XXH3_64bits_withSeed(upload->id.data, upload->id.size_bytes, digest),
                          .peer = XXH3_64bits(upload->peer, strlen(upload->peer)),
                          .live_bytes = (uint64_t)hf_profile_total(&heap->reading.push.live).bytes,
                          .is_dated = told_ns || upload->id.size_bytes,
                          .spans_abut = upload->spans_abut};
    if ((!arrival.from_ns || arrival.from_ns == arrival.end_ns) && source->duration_ns &&
        source->duration_ns < (uint64_t)LONGEST_SPAN_NS)
        arrival.from_ns = arrival.end_ns - (int64_t)source->duration_ns;
    return arrival;
}
