#include "formats/pprof_stacks.h"

#include <inttypes.h>

#include "formats/frames.h"
#include "formats/labels.h"
#include "symbols/names.h"

static hf_status lacks(hf_error *error, const char *who, uint64_t id, const char *what, uint64_t wanted) {
    return hf_fail(error, HF_ERR_MALFORMED, "%s %" PRIu64 " refers to %s %" PRIu64 ", which the file does not define",
                   who, id, what, wanted);
}

/* Zero for what is not hexadecimal, such as Go's own kind of id. */
static size_t parse_build_id(uint8_t out[HF_MAX_BUILD_ID_BYTES], const char *hex) {
    const size_t digits = strlen(hex);
    if (digits % 2 || digits / 2 > HF_MAX_BUILD_ID_BYTES || strspn(hex, "0123456789abcdefABCDEF") < digits) return 0;
    for (size_t i = 0; i < digits / 2; i++)
        out[i] = (uint8_t)(g_ascii_xdigit_value(hex[2 * i]) << 4 | g_ascii_xdigit_value(hex[2 * i + 1]));
    return digits / 2;
}

/* Native names get our own spelling, so that they match the agent's. Other languages' stay as they are. */
static const char *name_of(GPtrArray *owned, const hf_pprof_file *file, const hf_pprof_function *function) {
    const char *name = hf_pprof_text(file, function->name), *symbol = hf_pprof_text(file, function->system_name);
    if (*name && hf_pprof_is_own(file)) return name;
    if (!*name || hf_name_is_mangled(symbol)) name = symbol;
    const bool is_signature = strstr(name, "::") && (g_str_has_suffix(name, ")") || g_str_has_suffix(name, ") const"));
    if (!is_signature && !hf_name_is_mangled(name)) return name;
    g_ptr_array_add(owned, is_signature ? hf_name_of_signature(name) : hf_name_of_symbol(name));
    return owned->pdata[owned->len - 1];
}

/* A mapping of the whole address space means that the addresses are the ELF file's own. Ours are return addresses, and
 * pprof's lie within the call. */
static void place_address(hf_location *out, const hf_pprof_mapping *mapping, uint64_t address) {
    out->is_file_offset = mapping->start || mapping->file_offset || mapping->limit != UINT64_MAX;
    out->offset = out->is_file_offset ? address - mapping->start + mapping->file_offset : address + 1;
}

/* Past the limit, the innermost calls and the function that they were inlined into are kept. */
static hf_status list_frames(hf_location *out, hf_frame frames[HF_MAX_INLINE_DEPTH], GPtrArray *owned,
                             const hf_pprof_file *file, const hf_pprof_location *given, hf_error *error) {
    for (uint32_t i = 0; i < given->line_count; i++) {
        const hf_pprof_line *line = &g_array_index(file->lines, hf_pprof_line, given->first_line + i);
        const hf_pprof_function *function = hf_pprof_find(file->functions, line->function_id);
        if (!function && line->function_id) return lacks(error, "location", given->id, "function", line->function_id);
        if (!function) continue;
        const char *name = name_of(owned, file, function);
        if (!*name) continue;
        out->frame_count = MIN(out->frame_count + 1, HF_MAX_INLINE_DEPTH);
        frames[out->frame_count - 1] = (hf_frame){name, hf_pprof_text(file, function->file), line->number};
    }
    return HF_OK;
}

/* Our exports call a frame without a symbol "app+0x1a2b". It must come back without a name, to gain one later. */
static bool has_placeholder(const hf_location *location) {
    if (location->frame_count != 1 || *location->frames->file || !strstr(location->frames->function, "+0x"))
        return false;
    g_autofree char *module = g_path_get_basename(location->module_path);
    g_autofree char *placeholder = g_strdup_printf("%s+0x%" PRIx64, module, location->offset);
    return strcmp(location->frames->function, placeholder) == 0;
}

static hf_status resolve(hf_pprof_location *given, hf_reading *reading, const hf_pprof_file *file, hf_error *error) {
    hf_frame frames[HF_MAX_INLINE_DEPTH];
    uint8_t build_id[HF_MAX_BUILD_ID_BYTES];
    hf_location location = {.module_path = "", .build_id = build_id, .offset = given->address, .frames = frames};
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const hf_status status = list_frames(&location, frames, names, file, given, error);
    if (status) return status;
    const hf_pprof_mapping *mapping = hf_pprof_find(file->mappings, given->mapping_id);
    if (!mapping && given->mapping_id && !location.frame_count)
        return lacks(error, "location", given->id, "mapping", given->mapping_id);
    if (mapping) {
        location.module_path = hf_pprof_text(file, mapping->path);
        location.build_id_bytes = parse_build_id(build_id, hf_pprof_text(file, mapping->build_id));
        if (given->address) place_address(&location, mapping, given->address);
        if (has_placeholder(&location)) location.frame_count = 0;
    }
    given->resolved = hf_reading_locate(reading, &location);
    return HF_OK;
}

static hf_status read_labels(hf_record *out, hf_label_set *labels, const hf_pprof_file *file,
                             const Pprof__Sample *sample, hf_error *error) {
    for (size_t i = 0; i < sample->n_label; i++) {
        const Pprof__Label *label = sample->label[i];
        const char *name = hf_pprof_text(file, label->key), *value = hf_pprof_text(file, label->str);
        if (!name || !value) return lacks(error, "label", i + 1, "string", (uint64_t)(name ? label->str : label->key));
        if (*value) {
            hf_label_set_add(labels, HF_MAX_ROW_LABELS, name, value);
        } else if (strcmp(name, "bytes") == 0 && label->num >= 0) {
            out->has_size = true;
            out->size_bytes = (uint64_t)label->num;
        }
    }
    return HF_OK;
}

hf_status hf_pprof_place_sample(hf_record *out, hf_reading *reading, hf_pprof_file *file, const Pprof__Sample *sample,
                                hf_error *error) {
    const hf_location *locations[HF_MAX_STACK_DEPTH + 1]; /* One too many marks the stack as cut. */
    const size_t depth = MIN(sample->n_location_id, G_N_ELEMENTS(locations));
    hf_status status;
    for (size_t i = 0; i < depth; i++) {
        hf_pprof_location *location = hf_pprof_find(file->locations, sample->location_id[i]);
        if (!location) return lacks(error, "frame", i + 1, "location", sample->location_id[i]);
        if (!location->resolved && (status = resolve(location, reading, file, error))) return status;
        locations[i] = location->resolved;
    }
    hf_label_set labels;
    labels.count = 0;
    if ((status = read_labels(out, &labels, file, sample, error))) return status;
    out->stack = hf_reading_labelled_stack(reading, locations, depth, labels.items, labels.count);
    return HF_OK;
}
