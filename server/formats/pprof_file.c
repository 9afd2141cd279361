#include "formats/pprof_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "formats/pprof_fields.h"

/* Profile's fields. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING,
    TIME = 9,
    DURATION,
    PERIOD_TYPE,
    PERIOD,
    COMMENT,
    DEFAULT_TYPE,
    LAST_FIELD = 15
};
enum { HELD_SAMPLE_BYTES = 16 << 20 };

/* Precedes each sample that is set aside. */
typedef struct {
    uint64_t start_byte, size_bytes;
} sample_header;

static bool fits_field(uint64_t number, unsigned wire_type) {
    if (number == COMMENT) return wire_type == HF_WIRE_VARINT || wire_type == HF_WIRE_BYTES;
    return wire_type == (number <= STRING || number == PERIOD_TYPE ? HF_WIRE_BYTES : HF_WIRE_VARINT);
}

/* The format has no signature. Text can pass for a few fields, but lacks the low bytes that all its messages have. */
bool hf_pprof_recognizes(const hf_input *input) {
    enum { FIELDS = 8, FIRST_BYTES = 4096 };
    const uint8_t *const start = (const uint8_t *)input->data, *const end = start + input->size_bytes, *at = start;
    for (int i = 0; i < FIELDS && at < end; i++) {
        const unsigned number = *at >> 3, wire_type = *at++ & 7;
        uint64_t value;
        if (!number || number > LAST_FIELD || !fits_field(number, wire_type)) return false;
        if (!hf_varint_take(&value, &at, end)) break;
        if (wire_type == HF_WIRE_BYTES) at += MIN(value, (uint64_t)(end - at));
    }
    for (at = start; at < end && at - start < FIRST_BYTES; at++)
        if (*at < '\t') return true;
    return false;
}

static void keep_location(hf_pprof_file *file, const Pprof__Location *m) {
    const hf_pprof_location location = {m->id, m->mapping_id, m->address, file->lines->len, (uint32_t)m->n_line, NULL};
    g_array_append_val(file->locations, location);
    for (size_t i = 0; i < m->n_line; i++) {
        const hf_pprof_line line = {m->line[i]->function_id, (uint32_t)CLAMP(m->line[i]->line, 0, UINT32_MAX)};
        g_array_append_val(file->lines, line);
    }
}

static void keep_message(hf_pprof_file *file, uint64_t number, const void *message) {
    if (number == LOCATION) {
        keep_location(file, message);
    } else if (number == MAPPING) {
        const Pprof__Mapping *m = message;
        if (!file->mappings->len) file->main_mapping_id = m->id;
        const hf_pprof_mapping mapping = {m->id,          m->memory_start, m->memory_limit,
                                          m->file_offset, m->filename,     m->build_id};
        g_array_append_val(file->mappings, mapping);
    } else if (number == FUNCTION) {
        const Pprof__Function *m = message;
        const hf_pprof_function function = {m->id, m->name, m->system_name, m->filename};
        g_array_append_val(file->functions, function);
    } else {
        const Pprof__ValueType *m = message;
        *(number == PERIOD_TYPE ? &file->period_type : &file->types[file->type_count++]) =
            (hf_pprof_type){m->type, m->unit};
    }
}

static hf_status fail_to_set_aside(hf_error *error) {
    return hf_fail(error, HF_ERR_IO, "cannot keep its samples in a temporary file: %s", g_strerror(errno));
}

static hf_status spill_samples(hf_pprof_file *file, hf_error *error) {
    if (!file->earlier_samples && !(file->earlier_samples = tmpfile())) return fail_to_set_aside(error);
    if (fwrite(file->samples->data, 1, file->samples->len, file->earlier_samples) < file->samples->len ||
        fflush(file->earlier_samples))
        return fail_to_set_aside(error);
    g_byte_array_set_size(file->samples, 0);
    return HF_OK;
}

static hf_status set_sample_aside(hf_pprof_file *file, hf_fields *field, hf_error *error) {
    const sample_header header = {field->start_byte, field->value};
    if (!header.size_bytes)
        return hf_fail(error, HF_ERR_MALFORMED, "byte %" PRIu64 ": a sample is empty", header.start_byte);
    g_byte_array_append(file->samples, (const uint8_t *)&header, sizeof header);
    const hf_status status = hf_fields_take(file->samples, field, SIZE_MAX, error);
    return status || file->samples->len < HELD_SAMPLE_BYTES ? status : spill_samples(file, error);
}

static hf_status read_message(hf_pprof_file *file, GByteArray *scratch, hf_fields *field, hf_error *error) {
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(&pprof__profile__descriptor, (unsigned)field->number);
    if (field->value > HF_PPROF_MAX_RECORD_BYTES)
        return hf_fail(error, HF_ERR_LIMIT, "byte %" PRIu64 ": a %s is %" PRIu64 " bytes long; the limit is %d",
                       field->start_byte, known->name, field->value, HF_PPROF_MAX_RECORD_BYTES);
    if (field->number == SAMPLE) return set_sample_aside(file, field, error);
    if (field->number == SAMPLE_TYPE && file->type_count == HF_PPROF_MAX_SAMPLE_TYPES)
        return hf_fail(error, HF_ERR_LIMIT, "byte %" PRIu64 ": there are more than %d sample types", field->start_byte,
                       HF_PPROF_MAX_SAMPLE_TYPES);
    const hf_status status = hf_fields_take(g_byte_array_set_size(scratch, 0), field, SIZE_MAX, error);
    if (status) return status;
    ProtobufCMessage *message = protobuf_c_message_unpack(known->descriptor, NULL, scratch->len, scratch->data);
    if (!message)
        return hf_fail(error, HF_ERR_MALFORMED, "byte %" PRIu64 ": a %s is damaged", field->start_byte, known->name);
    keep_message(file, field->number, message);
    protobuf_c_message_free_unpacked(message, NULL);
    return HF_OK;
}

static hf_status read_text(hf_pprof_file *file, hf_fields *field, hf_error *error) {
    g_array_append_val(file->text_starts, file->texts->len);
    const hf_status status = hf_fields_take(file->texts, field, HF_MAX_SYMBOL_BYTES + 4, error);
    g_byte_array_append(file->texts, (const uint8_t *)"", 1);
    return status;
}

static hf_status read_comments(hf_pprof_file *file, GByteArray *scratch, hf_fields *field, hf_error *error) {
    uint64_t first = field->value;
    if (field->wire_type == HF_WIRE_BYTES) {
        const hf_status status = hf_fields_take(g_byte_array_set_size(scratch, 0), field, sizeof first, error);
        if (status || !scratch->len) return status;
        hf_varint_take(&first, &(const uint8_t *){scratch->data}, scratch->data + scratch->len);
    }
    if (!file->first_comment) file->first_comment = (int64_t)first;
    return HF_OK;
}

static hf_status read_field(hf_pprof_file *file, GByteArray *scratch, hf_fields *field, hf_error *error) {
    if (field->number > LAST_FIELD) return field->wire_type ? hf_fields_take(NULL, field, 0, error) : HF_OK;
    if (!fits_field(field->number, field->wire_type))
        return hf_fail(error, HF_ERR_MALFORMED,
                       "byte %" PRIu64 ": field %" PRIu64 " has the wrong type, so it is damaged or not pprof",
                       field->start_byte, field->number);
    if (field->number == STRING) return read_text(file, field, error);
    if (field->number == COMMENT) return read_comments(file, scratch, field, error);
    if (field->wire_type == HF_WIRE_BYTES) return read_message(file, scratch, field, error);
    int64_t *const numbers[LAST_FIELD + 1] = {[TIME] = &file->time_ns,
                                              [DURATION] = &file->duration_ns,
                                              [PERIOD] = &file->period,
                                              [DEFAULT_TYPE] = &file->default_type};
    if (numbers[field->number]) *numbers[field->number] = (int64_t)field->value;
    return HF_OK;
}

static size_t count_table_bytes(const hf_pprof_file *file) {
    return file->texts->len + file->text_starts->len * sizeof(guint) + file->mappings->len * sizeof(hf_pprof_mapping) +
           file->locations->len * sizeof(hf_pprof_location) + file->lines->len * sizeof(hf_pprof_line) +
           file->functions->len * sizeof(hf_pprof_function);
}

static int by_id(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t *entry_at(GArray *table, size_t index) {
    return (void *)(table->data + index * g_array_get_element_size(table));
}

static hf_status sort_table(GArray *table, const char *what, hf_error *error) {
    g_array_sort(table, by_id);
    for (guint i = 1; i < table->len; i++)
        if (*entry_at(table, i) == *entry_at(table, i - 1))
            return hf_fail(error, HF_ERR_MALFORMED, "two %ss have the id %" PRIu64, what, *entry_at(table, i));
    return HF_OK;
}

void *hf_pprof_find(GArray *table, uint64_t id) {
    if (id - 1 < table->len && *entry_at(table, id - 1) == id) return entry_at(table, id - 1);
    return table->len ? bsearch(&id, table->data, table->len, g_array_get_element_size(table), by_id) : NULL;
}

const char *hf_pprof_text(const hf_pprof_file *file, int64_t index) {
    if (!index) return "";
    if (index < 0 || index >= file->text_starts->len) return NULL;
    return (const char *)file->texts->data + g_array_index(file->text_starts, guint, index);
}

static hf_status check_texts(const hf_pprof_file *file, const char *what, uint64_t id, const int64_t indices[3],
                             hf_error *error) {
    for (int i = 0; i < 3; i++)
        if (!hf_pprof_text(file, indices[i]))
            return hf_fail(error, HF_ERR_MALFORMED,
                           "%s %" PRIu64 " refers to string %" PRId64
                           ", but there are only %u; it is cut short or damaged",
                           what, id, indices[i], file->text_starts->len);
    return HF_OK;
}

static hf_status check_tables(const hf_pprof_file *file, hf_error *error) {
    if (!file->type_count)
        return hf_fail(error, HF_ERR_MALFORMED, "it has no sample types; it is cut short or not pprof");
    hf_status status = sort_table(file->mappings, "mapping", error);
    if (!status) status = sort_table(file->locations, "location", error);
    if (!status) status = sort_table(file->functions, "function", error);
    for (size_t i = 0; !status && i < file->type_count; i++)
        status = check_texts(file, "sample type", i + 1, (int64_t[3]){file->types[i].type, file->types[i].unit}, error);
    if (!status)
        status =
            check_texts(file, "period type", 1, (int64_t[3]){file->period_type.type, file->period_type.unit}, error);
    if (!status) status = check_texts(file, "default sample type", 1, (int64_t[3]){file->default_type}, error);
    if (!status) status = check_texts(file, "comment", 1, (int64_t[3]){file->first_comment}, error);
    for (guint i = 0; !status && i < file->mappings->len; i++) {
        const hf_pprof_mapping *m = &g_array_index(file->mappings, hf_pprof_mapping, i);
        status = check_texts(file, "mapping", m->id, (int64_t[3]){m->path, m->build_id}, error);
    }
    for (guint i = 0; !status && i < file->functions->len; i++) {
        const hf_pprof_function *f = &g_array_index(file->functions, hf_pprof_function, i);
        status = check_texts(file, "function", f->id, (int64_t[3]){f->name, f->system_name, f->file}, error);
    }
    return status;
}

hf_status hf_pprof_file_read(hf_pprof_file *out, hf_input *input, hf_error *error) {
    *out = (hf_pprof_file){.mappings = g_array_new(false, false, sizeof(hf_pprof_mapping)),
                           .locations = g_array_new(false, false, sizeof(hf_pprof_location)),
                           .lines = g_array_new(false, false, sizeof(hf_pprof_line)),
                           .functions = g_array_new(false, false, sizeof(hf_pprof_function)),
                           .text_starts = g_array_new(false, false, sizeof(guint)),
                           .texts = g_byte_array_new(),
                           .samples = g_byte_array_new()};
    g_autoptr(GByteArray) scratch = g_byte_array_sized_new(64);
    hf_fields field = {.input = input};
    hf_status status;
    while (!(status = hf_fields_next(&field, error)) && field.number) {
        if ((status = read_field(out, scratch, &field, error))) return status;
        if (count_table_bytes(out) > HF_PPROF_MAX_TABLE_BYTES)
            return hf_fail(error, HF_ERR_LIMIT, "byte %" PRIu64 ": its names and locations take over %d MiB, the limit",
                           field.start_byte, HF_PPROF_MAX_TABLE_BYTES >> 20);
    }
    return status ? status : check_tables(out, error);
}

void hf_pprof_file_fini(hf_pprof_file *file) {
    GArray *const tables[] = {file->mappings, file->locations, file->lines, file->functions, file->text_starts};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) g_array_unref(tables[i]);
    g_byte_array_unref(file->texts);
    g_byte_array_unref(file->samples);
    if (file->earlier_samples) fclose(file->earlier_samples);
}

typedef struct {
    hf_pprof_sample_fn visit;
    void *context;
    uint64_t count;
} visitor;

static hf_status visit_samples(visitor *v, FILE *samples, hf_error *error) {
    g_autofree uint8_t *bytes = g_malloc(HF_PPROF_MAX_RECORD_BYTES);
    sample_header header;
    while (fread(&header, sizeof header, 1, samples) && fread(bytes, header.size_bytes, 1, samples)) {
        Pprof__Sample *sample = pprof__sample__unpack(NULL, header.size_bytes, bytes);
        hf_error why;
        const hf_status status =
            sample ? v->visit(v->context, sample, &why) : hf_fail(&why, HF_ERR_MALFORMED, "it is damaged");
        pprof__sample__free_unpacked(sample, NULL);
        v->count++;
        if (status)
            return hf_fail(error, status, "sample %" PRIu64 ", at byte %" PRIu64 ": %s", v->count, header.start_byte,
                           why.message);
    }
    return ferror(samples) ? fail_to_set_aside(error) : HF_OK;
}

hf_status hf_pprof_each_sample(hf_pprof_file *file, hf_pprof_sample_fn visit, void *context, hf_error *error) {
    visitor v = {visit, context, 0};
    if (file->earlier_samples) rewind(file->earlier_samples);
    hf_status status = file->earlier_samples ? visit_samples(&v, file->earlier_samples, error) : HF_OK;
    if (status || !file->samples->len) return status;
    FILE *latest = fmemopen(file->samples->data, file->samples->len, "r");
    if (!latest) return fail_to_set_aside(error);
    status = visit_samples(&v, latest, error);
    fclose(latest);
    return status;
}
