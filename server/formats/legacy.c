#include "formats/legacy.h"

#include <inttypes.h>

#include "formats/scan.h"

static const char *const HEADERS[] = {"heap profile:", "--- heapz", NULL};

typedef struct {
    const char *name;
    unsigned period_divisor; /* Zero if it is not sampled. Go writes twice its mean gap. */
    bool counts_allocations; /* The others repeat the live figures, or write zeros, where they do not. */
    bool is_one_size;
} kind;

/* A name comes before those that it starts with. */
static const kind KINDS[] = {
    {"heapprofile", 0, true, false}, {"heapz_v2", 1, false, false},      {"heap_v2", 1, false, false},
    {"heap", 2, true, true},         {"fragmentation", 0, false, false}, {"growth", 0, false, false},
};

typedef struct {
    hf_heap_text *file;
    const kind *kind;
    hf_heap_counts header, sum;
    bool has_allocated;
    bool has_names; /* Go follows each record with its frames, as comments. */

    hf_heap_counts record;
    bool has_record, is_named;
} profile;

static bool recognizes(const hf_input *input) {
    return hf_input_find_line(input, HEADERS[0]) || hf_input_find_line(input, HEADERS[1]);
}

static hf_status read_header(profile *self, hf_error *error) {
    const hf_text *text = &self->file->text;
    const hf_heap_counts *header = &self->header;
    const char *at = strchr(text->line, ':') + 1;
    if (!hf_scan_heap_counts(&at, &self->header) || !hf_scan_word(&at, "@"))
        return hf_text_fail(text, error, "the header is not \"heap profile: N: N [N: N] @ KIND\"");
    for (size_t i = 0; !self->kind && i < G_N_ELEMENTS(KINDS); i++)
        if (hf_scan_word(&at, KINDS[i].name)) self->kind = &KINDS[i];
    uint64_t period = 0;
    hf_scan_word(&at, "z");
    const bool has_period = hf_scan_word(&at, "/") && hf_scan_decimal(&at, &period);
    if (!self->kind || *at || (self->kind->period_divisor == 1 && !has_period))
        return hf_text_fail(text, error, "the header names no kind of heap profile whose sampling is known");
    if (self->kind->period_divisor) self->file->sample_bytes = period / self->kind->period_divisor;
    self->has_allocated = header->allocated_bytes
                              ? self->kind->counts_allocations || header->allocated_bytes != header->live_bytes
                              : self->kind->counts_allocations && !header->live_bytes;
    return HF_OK;
}

static hf_status end_record(profile *self, hf_error *error) {
    if (!self->has_record) return HF_OK;
    self->has_record = self->is_named = false;
    self->sum.live_bytes += self->record.live_bytes;
    self->sum.allocated_bytes += self->record.allocated_bytes;
    if (!self->has_allocated) self->record.allocated_objects = self->record.allocated_bytes = 0;
    return hf_heap_text_add(self->file, &self->record, self->kind->is_one_size, error);
}

/* "main.grow+0x3b   /src/main.go:12", or nothing for code that Go cannot name. */
static void take_go_frame(profile *self, uint64_t address, char *text) {
    if (!self->is_named) self->file->depth = 0;
    self->is_named = self->has_names = true;
    char *offset = strstr(text, "+0x");
    hf_frame frame = {text, "", 0};
    if (offset) {
        char *file = (char *)hf_scan_blanks(offset + strcspn(offset, " \t")), *colon = strrchr(file, ':');
        frame = (hf_frame){text, file, colon ? (uint32_t)g_ascii_strtoull(colon + 1, NULL, 10) : 0};
        *offset = '\0';
        if (colon) *colon = '\0';
    }
    hf_heap_text_add_frame(self->file,
                           &(hf_location){.offset = *text ? 0 : address, .frames = &frame, .frame_count = *text != 0});
}

static hf_status take_line(profile *self, hf_error *error) {
    const hf_text *text = &self->file->text;
    const char *at = text->line;
    uint64_t address;
    if (hf_scan_word(&at, "#")) {
        if (self->has_record && hf_scan_word(&at, "0x") && hf_scan_hex(&at, &address))
            take_go_frame(self, address, (char *)hf_scan_blanks(at));
        return HF_OK;
    }
    hf_status status = end_record(self, error);
    if (!status) status = hf_heap_text_check_single(self->file, error);
    if (status) return status;
    const hf_heap_counts *record = &self->record;
    if (!hf_scan_heap_counts(&at, &self->record) || !hf_heap_text_take_addresses(self->file, at))
        return hf_text_fail(text, error, "it is not a record, \"N: N [N: N] @ ADDRESS...\"");
    if ((record->live_bytes && !record->live_objects) || (record->allocated_bytes && !record->allocated_objects))
        return hf_text_fail(text, error, "the record has bytes in no objects");
    self->has_record = true;
    return HF_OK;
}

static bool is_at_statistics(const hf_text *text) {
    const char *at = text->line;
    return hf_scan_word(&at, "# runtime.MemStats");
}

/* Without a closing section, only the header's totals show that no record is missing. With one, it was the tool that
 * left some out: gperftools writes no more than a megabyte. */
static hf_status check_totals(const profile *self, hf_error *error) {
    const hf_text *text = &self->file->text;
    const bool lacks_live = self->sum.live_bytes < self->header.live_bytes;
    /* Old versions of Go, which wrote no names, counted allocations in the header that they did not list. */
    const bool lists_all = self->has_allocated && (self->has_names || !self->kind->is_one_size);
    if (!lacks_live && !(lists_all && self->sum.allocated_bytes < self->header.allocated_bytes))
        return self->has_names && !text->line && text->lacks_ending
                   ? hf_text_fail(text, error, "Go's closing statistics are missing")
                   : HF_OK;
    char *why = g_strdup_printf("its records hold only %" PRIu64 " of the %" PRIu64 " %s bytes in its header",
                                lacks_live ? self->sum.live_bytes : self->sum.allocated_bytes,
                                lacks_live ? self->header.live_bytes : self->header.allocated_bytes,
                                lacks_live ? "live" : "allocated");
    g_ptr_array_add(self->file->out->owned, why);
    self->file->out->push.identity.warning = why;
    return text->line ? HF_OK : hf_text_fail(text, error, "it is cut short: %s", why);
}

static hf_status read_profile(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    (void)complaints;
    g_auto(hf_heap_text) file;
    hf_status status = hf_heap_text_init(&file, out, input, HEADERS, error);
    if (status) return status;
    if (*hf_scan_blanks(file.text.line) == '-') return hf_legacy_read_java(&file, error);
    profile self = {.file = &file};
    status = read_header(&self, error);
    while (!status && !(status = hf_text_next(&file.text, error)) && file.text.line) {
        if (hf_heap_text_is_at_map(&file) || is_at_statistics(&file.text)) break;
        status = take_line(&self, error);
    }
    if (!status) status = end_record(&self, error);
    if (!status) status = check_totals(&self, error);
    if (!status) status = hf_heap_text_read_map(&file, error);
    if (status) return status;
    hf_reading_finish(out, &(hf_source){HF_HAS_LIVE | (self.has_allocated ? HF_HAS_ALLOCATED : 0),
                                        .sample_bytes = file.sample_bytes});
    return HF_OK;
}

const hf_reader hf_reader_legacy = {"legacy", recognizes, read_profile};
