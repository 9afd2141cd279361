#include "formats/heap_text.h"

#include "formats/memory_map.h"
#include "formats/scan.h"

static bool starts_with_any(const char *line, const char *const *words) {
    for (; *words; words++)
        if (hf_scan_word(&line, *words)) return true;
    return false;
}

hf_status hf_heap_text_init(hf_heap_text *self, hf_reading *out, hf_input *input, const char *const *headers,
                            hf_error *error) {
    *self = (hf_heap_text){.out = out};
    out->unscaled.is_known = true;
    hf_text_init(&self->text, input);
    hf_status status;
    while (!(status = hf_text_next(&self->text, error)) && self->text.line)
        if (starts_with_any(self->text.line, headers)) return HF_OK;
    return status ? status : hf_fail(error, HF_ERR_NOT_FOUND, "no line of it starts with \"%s\"", headers[0]);
}

void hf_heap_text_fini(hf_heap_text *self) { hf_text_fini(&self->text); }

static bool scan_pair(const char **at, uint64_t *objects, uint64_t *bytes) {
    return hf_scan_decimal(at, objects) && hf_scan_word(at, ":") && hf_scan_decimal(at, bytes);
}

bool hf_scan_heap_counts(const char **at, hf_heap_counts *out) {
    return scan_pair(at, &out->live_objects, &out->live_bytes) && hf_scan_word(at, "[") &&
           scan_pair(at, &out->allocated_objects, &out->allocated_bytes) && hf_scan_word(at, "]");
}

void hf_heap_text_add_frame(hf_heap_text *self, const hf_location *location) {
    if (self->depth < G_N_ELEMENTS(self->stack)) self->stack[self->depth++] = hf_reading_locate(self->out, location);
}

bool hf_heap_text_take_addresses(hf_heap_text *self, const char *at) {
    if (!hf_scan_word(&at, "@")) return false;
    self->depth = 0;
    for (uint64_t address; *at;) {
        if (!hf_scan_hex(&at, &address)) return false;
        hf_heap_text_add_frame(self, &(hf_location){.offset = address});
        self->highest_address = MAX(self->highest_address, address);
    }
    return true;
}

hf_status hf_heap_text_add(hf_heap_text *self, const hf_heap_counts *counts, bool is_one_size, hf_error *error) {
    const bool is_live = counts->live_objects;
    const uint64_t objects = is_live ? counts->live_objects : counts->allocated_objects;
    const uint64_t bytes = is_live ? counts->live_bytes : counts->allocated_bytes;
    const hf_record record = {
        hf_reading_stack(self->out, self->stack, self->depth),
        hf_tally_unsampled((double)counts->allocated_bytes, (double)counts->allocated_objects, self->sample_bytes),
        hf_tally_unsampled((double)counts->live_bytes, (double)counts->live_objects, self->sample_bytes),
        .has_size = is_one_size && objects && bytes % objects == 0, .size_bytes = objects ? bytes / objects : 0};
    hf_unscaled *sum = &self->out->unscaled;
    sum->live_bytes += (double)counts->live_bytes;
    sum->live_objects += (double)counts->live_objects;
    sum->allocated_bytes += (double)counts->allocated_bytes;
    sum->allocated_objects += (double)counts->allocated_objects;
    /* Where the code was loaded tells two runs apart that are otherwise alike. */
    self->out->digest += record.stack;
    return hf_reading_add(self->out, &record, error) ? hf_text_fail(&self->text, error, "%s", error->message) : HF_OK;
}

bool hf_heap_text_is_at_map(const hf_heap_text *self) {
    return starts_with_any(self->text.line, (const char *const[]){"MAPPED_LIBRARIES:", "--- Memory map: ---", NULL});
}

hf_status hf_heap_text_check_single(const hf_heap_text *self, hf_error *error) {
    if (!starts_with_any(self->text.line, (const char *const[]){"heap profile:", "heap_v2/", "--- heapz", NULL}))
        return HF_OK;
    return hf_text_fail(&self->text, error, "a second profile begins; give each a file of its own");
}

/* Other output may follow a map, and a file may lack its last line ending. */
static hf_status add_map_line(hf_heap_text *self, hf_memory_map *map, hf_error *error) {
    const hf_text *text = &self->text;
    hf_status status = hf_heap_text_check_single(self, error);
    if (status) return status;
    const bool is_like_mapping = g_ascii_isdigit(*hf_scan_blanks(text->line));
    status = hf_memory_map_add(map, text->line, error);
    if (status == HF_ERR_LIMIT) return hf_text_fail(text, error, "%s", error->message);
    const uint64_t end = hf_memory_map_end(map);
    if (text->lacks_ending && ((status && is_like_mapping) || (end && end <= self->highest_address)))
        return hf_text_fail(text, error, "the memory map is not whole");
    return HF_OK;
}

hf_status hf_heap_text_read_map(hf_heap_text *self, hf_error *error) {
    hf_memory_map *map = hf_memory_map_new();
    hf_status status = HF_OK;
    while (!status && !(status = hf_text_next(&self->text, error)) && self->text.line)
        status = add_map_line(self, map, error);
    if (!status) hf_memory_map_apply(map, self->out);
    hf_memory_map_free(map);
    return status;
}
