#include "wire/decoder.h"

static hf_status check_shape(hf_error *error, const Hf__Stacks *m) {
    if (m->n_module_build_ids != m->n_module_paths || m->n_location_offsets != m->n_location_modules ||
        m->n_location_frame_counts != m->n_location_modules || m->n_frame_files != m->n_frame_functions ||
        m->n_frame_lines != m->n_frame_functions || m->n_stack_depths != m->n_stack_keys ||
        m->n_stack_flags != m->n_stack_keys || m->n_label_values != m->n_label_names ||
        (m->n_module_file_offsets && m->n_module_file_offsets != m->n_module_paths) ||
        (m->n_stack_label_counts && m->n_stack_label_counts != m->n_stack_keys))
        return hf_fail(error, HF_ERR_MALFORMED, "the columns of a table in `stacks` differ in length");
    if (m->n_stack_keys > HF_MAX_PUSH_ROWS || m->n_location_modules > HF_MAX_PUSH_ROWS)
        return hf_fail(error, HF_ERR_LIMIT, "the push defines more than %d stacks or locations", HF_MAX_PUSH_ROWS);
    for (size_t i = 0; i < m->n_module_build_ids; i++)
        if (m->module_build_ids[i].len > HF_MAX_BUILD_ID_BYTES)
            return hf_fail(error, HF_ERR_LIMIT, "a build id is longer than %d bytes", HF_MAX_BUILD_ID_BYTES);
    return HF_OK;
}

static hf_status check_indices(hf_error *error, const uint32_t *indices, size_t count, size_t table_length,
                               const char *column) {
    for (size_t i = 0; i < count; i++)
        if (indices[i] >= table_length)
            return hf_fail(error, HF_ERR_MALFORMED, "%s[%zu] is %u, past the end of its table of %zu", column, i,
                           indices[i], table_length);
    return HF_OK;
}

/* For a column that cuts another, of `total` entries, into runs. */
static hf_status check_runs(hf_error *error, const uint32_t *lengths, size_t count, size_t total, uint32_t limit,
                            const char *column) {
    size_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (lengths[i] > limit)
            return hf_fail(error, HF_ERR_LIMIT, "%s[%zu] is %u; the limit is %u", column, i, lengths[i], limit);
        sum += lengths[i];
    }
    if (sum != total)
        return hf_fail(error, HF_ERR_MALFORMED, "%s adds up to %zu, but describes %zu entries", column, sum, total);
    return HF_OK;
}

static hf_status check_references(hf_error *error, const Hf__Stacks *m) {
    hf_status status = check_indices(error, m->module_paths, m->n_module_paths, m->n_strings, "module_paths");
    if (!status)
        status = check_indices(error, m->frame_functions, m->n_frame_functions, m->n_strings, "frame_functions");
    if (!status) status = check_indices(error, m->frame_files, m->n_frame_files, m->n_strings, "frame_files");
    if (!status)
        status =
            check_indices(error, m->location_modules, m->n_location_modules, m->n_module_paths, "location_modules");
    if (!status)
        status =
            check_indices(error, m->stack_locations, m->n_stack_locations, m->n_location_modules, "stack_locations");
    if (!status)
        status = check_runs(error, m->location_frame_counts, m->n_location_frame_counts, m->n_frame_functions,
                            HF_MAX_INLINE_DEPTH, "location_frame_counts");
    if (!status)
        status = check_runs(error, m->stack_depths, m->n_stack_depths, m->n_stack_locations, HF_MAX_STACK_DEPTH,
                            "stack_depths");
    return status;
}

static const hf_location *build_locations(hf_decoder *decoder, const Hf__Stacks *m, const char *const *strings) {
    hf_frame *frames = hf_decoder_take(decoder, m->n_frame_functions * sizeof *frames);
    for (size_t i = 0; i < m->n_frame_functions; i++)
        frames[i] = (hf_frame){strings[m->frame_functions[i]], strings[m->frame_files[i]], m->frame_lines[i]};
    const uint8_t **build_ids = hf_arena_take(&decoder->message, m->n_module_build_ids * sizeof *build_ids);
    for (size_t i = 0; i < m->n_module_build_ids; i++)
        build_ids[i] = m->module_build_ids[i].len ? hf_decoder_copy(decoder, m->module_build_ids[i]) : NULL;
    hf_location *locations = hf_decoder_take(decoder, m->n_location_modules * sizeof *locations);
    for (size_t i = 0; i < m->n_location_modules; i++) {
        const uint32_t module = m->location_modules[i];
        locations[i] = (hf_location){.module_path = strings[m->module_paths[module]],
                                     .build_id = build_ids[module],
                                     .build_id_bytes = m->module_build_ids[module].len,
                                     .offset = m->location_offsets[i],
                                     .frames = frames,
                                     .frame_count = m->location_frame_counts[i],
                                     .is_file_offset = m->n_module_file_offsets && m->module_file_offsets[module]};
        frames += m->location_frame_counts[i];
    }
    return locations;
}

static hf_status add_labels(hf_stack *stacks, hf_decoder *decoder, const Hf__Stacks *m, const char *const *strings) {
    hf_error *error = decoder->error;
    hf_status status = check_indices(error, m->label_names, m->n_label_names, m->n_strings, "label_names");
    if (!status) status = check_indices(error, m->label_values, m->n_label_values, m->n_strings, "label_values");
    if (!status)
        status = check_runs(error, m->stack_label_counts, m->n_stack_label_counts, m->n_label_names, HF_MAX_ROW_LABELS,
                            "stack_label_counts");
    hf_label *labels = hf_decoder_take(decoder, m->n_label_names * sizeof *labels);
    for (size_t i = 0, at = 0; !status && i < m->n_stack_label_counts; i++) {
        stacks[i].labels = labels + at;
        for (; !status && stacks[i].label_count < m->stack_label_counts[i]; at++) {
            labels[at] = (hf_label){strings[m->label_names[at]], strings[m->label_values[at]]};
            status = hf_decode_check_label(error, stacks[i].labels, ++stacks[i].label_count);
        }
    }
    return status;
}

hf_status hf_decode_stacks(hf_decoder *decoder, const Hf__Stacks *m) {
    if (!m) return HF_OK;
    hf_status status = check_shape(decoder->error, m);
    if (!status) status = check_references(decoder->error, m);
    const char **strings = hf_arena_take(&decoder->message, m->n_strings * sizeof *strings);
    for (size_t i = 0; !status && i < m->n_strings; i++)
        status = hf_decode_text(&strings[i], decoder, m->strings[i], HF_MAX_SYMBOL_BYTES, "a name or path in `stacks`");
    if (status) return status;

    const hf_location *locations = build_locations(decoder, m, strings);
    const hf_location **pointers = hf_decoder_take(decoder, m->n_stack_locations * sizeof *pointers);
    for (size_t i = 0; i < m->n_stack_locations; i++) pointers[i] = &locations[m->stack_locations[i]];
    hf_stack *stacks = hf_decoder_take(decoder, m->n_stack_keys * sizeof *stacks);
    for (size_t i = 0; i < m->n_stack_keys; i++) {
        stacks[i] = (hf_stack){m->stack_keys[i], m->stack_flags[i], pointers, .depth = m->stack_depths[i]};
        pointers += m->stack_depths[i];
    }
    decoder->push.stacks = stacks;
    decoder->push.stack_count = m->n_stack_keys;
    return add_labels(stacks, decoder, m, strings);
}
