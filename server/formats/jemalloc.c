#include "formats/jemalloc.h"

#include "formats/heap_text.h"
#include "formats/scan.h"

static const char HEADER[] = "heap_v2/";

typedef struct {
    hf_heap_text *file;
    bool awaits_counts;
    bool has_allocated; /* Only with prof_accum. */
} profile;

static bool recognizes(const hf_input *input) { return hf_input_find_line(input, HEADER); }

/* A record is its stack, then "t*" for all threads, then each thread's share. The "t*" above all records is not their
 * sum, since jemalloc corrects each for sampling apart. */
static hf_status take_line(profile *self, hf_error *error) {
    const hf_text *text = &self->file->text;
    const char *at = text->line;
    hf_heap_counts counts;
    uint64_t thread;
    if (hf_scan_word(&at, "t*:")) {
        if (!hf_scan_heap_counts(&at, &counts)) return hf_text_fail(text, error, "it is not \"t*: N: N [N: N]\"");
        if (!self->awaits_counts) return HF_OK;
        self->awaits_counts = false;
        self->has_allocated |= counts.allocated_objects || counts.allocated_bytes;
        return hf_heap_text_add(self->file, &counts, false, error);
    }
    if (self->awaits_counts) return hf_text_fail(text, error, "the stack above it has no \"t*:\" line");
    if (hf_heap_text_take_addresses(self->file, at)) {
        self->awaits_counts = true;
        return HF_OK;
    }
    if (hf_scan_word(&at, "f:") || hf_scan_word(&at, "frag_util:")) return HF_OK;
    if (hf_scan_word(&at, "t") && hf_scan_decimal(&at, &thread) && hf_scan_word(&at, ":")) return HF_OK;
    const hf_status status = hf_heap_text_check_single(self->file, error);
    return status ? status : hf_text_fail(text, error, "it is neither a stack of addresses nor a thread's counts");
}

static hf_status read_profile(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    (void)complaints;
    g_auto(hf_heap_text) file;
    hf_status status = hf_heap_text_init(&file, out, input, (const char *const[]){HEADER, NULL}, error);
    if (status) return status;
    const char *at = strchr(file.text.line, '/') + 1;
    if (!hf_scan_decimal(&at, &file.sample_bytes) || *at)
        return hf_text_fail(&file.text, error, "the header has no sampling period");
    profile self = {.file = &file};
    while (!status && !(status = hf_text_next(&file.text, error))) {
        if (!file.text.line) return hf_text_fail(&file.text, error, "it is cut short before MAPPED_LIBRARIES");
        if (!self.awaits_counts && hf_heap_text_is_at_map(&file)) break;
        status = take_line(&self, error);
    }
    if (!status) status = hf_heap_text_read_map(&file, error);
    if (status) return status;
    hf_reading_finish(out, &(hf_source){HF_HAS_LIVE | (self.has_allocated ? HF_HAS_ALLOCATED : 0), file.sample_bytes,
                                        .allocator = "jemalloc"});
    return HF_OK;
}

const hf_reader hf_reader_jemalloc = {"jemalloc", recognizes, read_profile};
