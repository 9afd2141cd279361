/* Java's heapz: attributes, records of "BYTES COUNT @ ID...", and then the frame of each id. */
#include <inttypes.h>

#include "formats/legacy.h"
#include "formats/scan.h"
#include "formats/source_line.h"

enum { IMPLIED_SAMPLE_BYTES = 512 << 10 };

typedef struct {
    hf_heap_text *file;
    GHashTable *frames; /* By id: its hf_location. */
    uint64_t highest_id;
} profile;

static hf_status check_attribute(const hf_text *text, hf_error *error) {
    const char *at = text->line;
    if (!hf_scan_word(&at, "resolution") || (hf_scan_word(&at, "=") && hf_scan_word(&at, "bytes"))) return HF_OK;
    return hf_text_fail(text, error, "its resolution is not bytes");
}

static hf_status take_frame(profile *self, const char *at, hf_error *error) {
    uint64_t id;
    if (!hf_scan_hex(&at, &id)) return hf_text_fail(&self->file->text, error, "the frame has no id");
    if (g_hash_table_size(self->frames) >= HF_MAX_IMPORT_STACKS)
        return hf_text_fail(&self->file->text, error, "there are over %d frames", HF_MAX_IMPORT_STACKS);
    const hf_frame frame = hf_frame_parse((char *)hf_scan_blanks(at));
    const hf_location *location = hf_reading_locate_frame(self->file->out, frame.function, frame.file, frame.line);
    g_hash_table_insert(self->frames, GSIZE_TO_POINTER(id), (void *)location);
    self->highest_id = MAX(self->highest_id, id);
    if (!self->file->text.lacks_ending || (*frame.function && !strchr(frame.function, '('))) return HF_OK;
    return hf_text_fail(&self->file->text, error, "the frame is not whole");
}

static hf_status take_line(profile *self, hf_error *error) {
    const hf_text *text = &self->file->text;
    const char *at = text->line;
    hf_heap_counts counts = {0};
    if (hf_scan_word(&at, "0x")) return take_frame(self, at, error);
    const bool is_record = hf_scan_decimal(&at, &counts.live_bytes);
    if (is_record && hf_scan_decimal(&at, &counts.live_objects) && counts.live_objects &&
        hf_heap_text_take_addresses(self->file, at))
        return hf_heap_text_add(self->file, &counts, false, error);
    if (!is_record && strchr(at, '=')) return check_attribute(text, error);
    const hf_status status = hf_heap_text_check_single(self->file, error);
    if (status || (!is_record && g_hash_table_size(self->frames))) return status;
    return hf_text_fail(text, error, "it is not a record, \"BYTES COUNT @ ID...\"");
}

static void name(void *frames, hf_location *location) {
    const hf_location *named = g_hash_table_lookup(frames, GSIZE_TO_POINTER(location->offset));
    if (named && !location->frame_count) *location = *named;
}

hf_status hf_legacy_read_java(hf_heap_text *file, hf_error *error) {
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    profile self = {file, .frames = frames};
    file->sample_bytes = IMPLIED_SAMPLE_BYTES;
    hf_status status = HF_OK;
    while (!status && !(status = hf_text_next(&file->text, error)) && file->text.line) status = take_line(&self, error);
    if (status) return status;
    if (!file->out->push.live.count) return hf_text_fail(&file->text, error, "it ends before its first record");
    if (self.highest_id < file->highest_address)
        return hf_text_fail(&file->text, error, "it is cut short before the name of frame 0x%" PRIx64,
                            file->highest_address);
    hf_reading_relocate(file->out, name, frames);
    hf_reading_finish(file->out, &(hf_source){HF_HAS_LIVE, .sample_bytes = file->sample_bytes});
    return HF_OK;
}
