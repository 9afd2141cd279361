#include "wire/codec.h"

#include <math.h>
#include <string.h>

#include "wire/encoder.h"

static ProtobufCBinaryData binary(const void *data, size_t size_bytes) {
    return (ProtobufCBinaryData){size_bytes, (uint8_t *)data};
}

static ProtobufCBinaryData text(const char *value) { return binary(value, value ? strlen(value) : 0); }

static Hf__Identity *encode_identity(GPtrArray *pool, const hf_identity *identity) {
    static const uint8_t NO_ID[HF_INSTANCE_ID_BYTES];
    Hf__Identity *message = hf_pool_take(pool, 1, sizeof *message);
    hf__identity__init(message);
    message->instance_id = binary(identity->instance_id, HF_INSTANCE_ID_BYTES);
    if (memcmp(identity->parent_id, NO_ID, sizeof NO_ID) != 0)
        message->parent_id = binary(identity->parent_id, HF_INSTANCE_ID_BYTES);
    message->service = text(identity->service);
    message->version = text(identity->version);
    message->allocator = text(identity->allocator);
    message->warning = text(identity->warning);
    message->sample_bytes = identity->sample_bytes;
    message->start_unix_ns = identity->start_unix_ns;
    message->push_interval_ns = identity->push_interval_ns;
    message->pid = identity->pid;
    message->imported = identity->imported;
    message->lacks = identity->lacks;
    COLUMN(pool, message, labels, identity->label_count);
    Hf__Label *labels = hf_pool_take(pool, identity->label_count, sizeof *labels);
    for (size_t i = 0; i < identity->label_count; i++) {
        hf__label__init(&labels[i]);
        labels[i].name = text(identity->labels[i].name);
        labels[i].value = text(identity->labels[i].value);
        message->labels[i] = &labels[i];
    }
    return message;
}

/* The tables of a Stacks message, each with a map from an entry to its index plus one. */
typedef struct {
    Hf__Stacks *message;
    GHashTable *strings, *modules;
} stack_tables;

static uint32_t intern_string(stack_tables *tables, const char *value) {
    if (!value) value = "";
    const guint known = GPOINTER_TO_UINT(g_hash_table_lookup(tables->strings, value));
    if (known) return known - 1;
    APPEND(tables->message, strings, text(value));
    g_hash_table_insert(tables->strings, (char *)value, GSIZE_TO_POINTER(tables->message->n_strings));
    return (uint32_t)tables->message->n_strings - 1;
}

static guint hash_module(gconstpointer location) { return g_str_hash(((const hf_location *)location)->module_path); }

static gboolean same_module(gconstpointer left, gconstpointer right) {
    const hf_location *a = left, *b = right;
    return strcmp(a->module_path, b->module_path) == 0 && a->build_id_bytes == b->build_id_bytes &&
           a->is_file_offset == b->is_file_offset &&
           (!a->build_id_bytes || memcmp(a->build_id, b->build_id, a->build_id_bytes) == 0);
}

static uint32_t intern_module(stack_tables *tables, const hf_location *location) {
    const guint known = GPOINTER_TO_UINT(g_hash_table_lookup(tables->modules, location));
    if (known) return known - 1;
    const uint32_t path = intern_string(tables, location->module_path);
    APPEND(tables->message, module_paths, path);
    APPEND(tables->message, module_build_ids, binary(location->build_id, location->build_id_bytes));
    APPEND(tables->message, module_file_offsets, location->is_file_offset);
    g_hash_table_insert(tables->modules, (void *)location, GSIZE_TO_POINTER(tables->message->n_module_paths));
    return (uint32_t)tables->message->n_module_paths - 1;
}

static void encode_locations(GPtrArray *pool, stack_tables *tables, const GPtrArray *locations, size_t label_count) {
    Hf__Stacks *message = tables->message;
    size_t frame_count = 0;
    for (guint i = 0; i < locations->len; i++) frame_count += ((const hf_location *)locations->pdata[i])->frame_count;
    RESERVE(pool, message, strings, locations->len + 2 * (frame_count + label_count));
    RESERVE(pool, message, module_paths, locations->len);
    RESERVE(pool, message, module_build_ids, locations->len);
    RESERVE(pool, message, module_file_offsets, locations->len);
    bool has_file_offsets = false;
    COLUMN(pool, message, location_modules, locations->len);
    COLUMN(pool, message, location_offsets, locations->len);
    COLUMN(pool, message, location_frame_counts, locations->len);
    COLUMN(pool, message, frame_functions, frame_count);
    COLUMN(pool, message, frame_files, frame_count);
    COLUMN(pool, message, frame_lines, frame_count);
    for (size_t i = 0, at = 0; i < locations->len; i++) {
        const hf_location *location = locations->pdata[i];
        message->location_modules[i] = intern_module(tables, location);
        message->location_offsets[i] = location->offset;
        has_file_offsets |= location->is_file_offset;
        message->location_frame_counts[i] = (uint32_t)location->frame_count;
        for (size_t j = 0; j < location->frame_count; j++, at++) {
            message->frame_functions[at] = intern_string(tables, location->frames[j].function);
            message->frame_files[at] = intern_string(tables, location->frames[j].file);
            message->frame_lines[at] = location->frames[j].line;
        }
    }
    if (!has_file_offsets) message->n_module_file_offsets = 0;
}

static void encode_labels(GPtrArray *pool, stack_tables *tables, const hf_stack *stacks, size_t label_count) {
    Hf__Stacks *message = tables->message;
    COLUMN(pool, message, stack_label_counts, message->n_stack_keys);
    RESERVE(pool, message, label_names, label_count);
    RESERVE(pool, message, label_values, label_count);
    for (size_t i = 0; i < message->n_stack_keys; i++) {
        message->stack_label_counts[i] = (uint32_t)stacks[i].label_count;
        for (size_t j = 0; j < stacks[i].label_count; j++) {
            APPEND(message, label_names, intern_string(tables, stacks[i].labels[j].name));
            APPEND(message, label_values, intern_string(tables, stacks[i].labels[j].value));
        }
    }
}

static Hf__Stacks *encode_stacks(GPtrArray *pool, const hf_stack *stacks, size_t count) {
    if (!count) return NULL;
    Hf__Stacks *message = hf_pool_take(pool, 1, sizeof *message);
    hf__stacks__init(message);
    g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) modules = g_hash_table_new(hash_module, same_module);
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    size_t total_depth = 0, label_count = 0;
    for (size_t i = 0; i < count; i++) {
        total_depth += stacks[i].depth;
        label_count += stacks[i].label_count;
    }
    COLUMN(pool, message, stack_keys, count);
    COLUMN(pool, message, stack_depths, count);
    COLUMN(pool, message, stack_flags, count);
    RESERVE(pool, message, stack_locations, total_depth);
    for (size_t i = 0; i < count; i++) {
        message->stack_keys[i] = stacks[i].key;
        message->stack_depths[i] = (uint32_t)stacks[i].depth;
        message->stack_flags[i] = stacks[i].flags;
        for (size_t j = 0; j < stacks[i].depth; j++) {
            void *location = (void *)stacks[i].locations[j];
            guint known = GPOINTER_TO_UINT(g_hash_table_lookup(indices, location));
            if (!known) {
                g_ptr_array_add(locations, location);
                known = locations->len;
                g_hash_table_insert(indices, location, GUINT_TO_POINTER(known));
            }
            APPEND(message, stack_locations, known - 1);
        }
    }
    stack_tables tables = {message, strings, modules};
    encode_locations(pool, &tables, locations, label_count);
    if (label_count) encode_labels(pool, &tables, stacks, label_count);
    return message;
}

static Hf__Sketch *encode_sketch(GPtrArray *pool, const hf_sketch_list *list) {
    if (!list->count && !list->floor_bytes) return NULL;
    Hf__Sketch *message = hf_pool_take(pool, 1, sizeof *message);
    hf__sketch__init(message);
    message->floor_bytes = list->floor_bytes;
    COLUMN(pool, message, sizes, list->count);
    COLUMN(pool, message, bytes, list->count);
    COLUMN(pool, message, errors, list->count);
    g_autofree hf_sketch_item *items = hf_sketch_list_by_size(list); /* As the server keeps them. */
    bool has_errors = false;
    for (size_t i = 0; i < list->count; i++) {
        const hf_sketch_item *item = &items[i];
        message->sizes[i] = item->size_bytes;
        message->bytes[i] = item->bytes;
        message->errors[i] = item->error_bytes;
        has_errors |= item->error_bytes > 0;
    }
    if (!has_errors) message->n_errors = 0;
    return message;
}

static void encode_work(GPtrArray *pool, Hf__Push *message, const hf_push *push) {
    COLUMN(pool, message, work, push->work_count);
    Hf__Work *work = hf_pool_take(pool, push->work_count, sizeof *work);
    for (size_t i = 0; i < push->work_count; i++) {
        hf__work__init(&work[i]);
        work[i].unit = text(push->work[i].unit);
        work[i].count = push->work[i].count;
        message->work[i] = &work[i];
    }
}

static Hf__Loss encode_loss(const hf_loss *loss) {
    Hf__Loss message = HF__LOSS__INIT;
#define X(field) message.field = loss->field;
    HF_EACH_LOSS(X)
#undef X
    return message;
}

static Hf__Gauges encode_gauges(const hf_gauges *gauges) {
    Hf__Gauges message = HF__GAUGES__INIT;
#define X(field) message.field = gauges->field;
    HF_EACH_GAUGE(X)
#undef X
    message.inherited_bytes = hf_encode_whole(gauges->inherited.bytes);
    message.inherited_objects = fmax(gauges->inherited.objects, 0);
    message.inherited_bytes_variance = fmax(gauges->inherited.bytes_variance, 0);
    message.inherited_objects_variance = fmax(gauges->inherited.objects_variance, 0);
    return message;
}

static void append_message(GByteArray *body, const Hf__Push *message) {
    const guint before = body->len;
    g_byte_array_set_size(body, before + (guint)hf__push__get_packed_size(message));
    hf__push__pack(message, body->data + before);
}

GByteArray *hf_push_encode(const hf_push *push) {
    for (hf_plain_table table = 0; table < HF_PLAIN_TABLE_COUNT; table++) g_assert(!push->plain[table].count);
    g_autoptr(GPtrArray) pool = g_ptr_array_new_with_free_func(g_free);
    Hf__Push message = HF__PUSH__INIT;
    Hf__Loss loss = encode_loss(&push->loss);
    Hf__Gauges gauges = encode_gauges(&push->gauges);
    message.protocol_version = HF_PROTOCOL_VERSION;
    message.identity = encode_identity(pool, &push->identity);
    message.first_sequence = push->first_sequence;
    message.last_sequence = push->last_sequence;
    message.start_age_ns = push->start_age_ns;
    message.end_age_ns = push->end_age_ns;
    message.sent_age_ns = push->sent_age_ns;
    message.sent_unix_ns = push->sent_unix_ns;
    message.complete = push->complete;
    message.final = push->final;
    message.stacks = encode_stacks(pool, push->stacks, push->stack_count);
    message.sizes = encode_sketch(pool, &push->sizes);
    message.large_sizes = encode_sketch(pool, &push->large_sizes);
    encode_work(pool, &message, push);
    hf_encode_details(pool, &message, push);
    message.loss = &loss;
    message.gauges = &gauges;
    hf_push spelled = *push;
    message.plain_allocated = hf_encode_plain(pool, &spelled.allocated, push->identity.sample_bytes);
    message.plain_live = hf_encode_plain(pool, &spelled.live, push->identity.sample_bytes);
    message.plain_freed = hf_encode_plain(pool, &spelled.freed, push->identity.sample_bytes);
    GByteArray *body = g_byte_array_new();
    append_message(body, &message);
    hf_encode_rows(body, &spelled);
    return body;
}

void hf_push_stamp(GByteArray *body, uint64_t sent_age_ns, int64_t sent_unix_ns) {
    Hf__Push message = HF__PUSH__INIT;
    message.sent_age_ns = sent_age_ns;
    message.sent_unix_ns = sent_unix_ns;
    append_message(body, &message);
}
