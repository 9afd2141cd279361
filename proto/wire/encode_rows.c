/* The fields of a push that hold rows, written straight to bytes. Two timelines are some 2,000 columns, most of one
 * value each, and building those as protobuf-c's messages costs many times what writing them does. */
#include "wire/encoder.h"

#include <string.h>

#include "summary/size_class.h"

/* As heapfleet.proto numbers them. */
enum { PUSH_ALLOCATED = 12, PUSH_LIVE, PUSH_PEAK, PUSH_FREED = 20, PUSH_BY_TIME = 22, PUSH_BY_BYTES, PUSH_AGES };
enum { PEAK_AGE = 1, PEAK_ROWS, PEAK_TRAFFIC };
enum { SNAPSHOTS_ITEMS = 1 };
enum { SNAPSHOT_AGE = 1, SNAPSHOT_TRAFFIC, SNAPSHOT_LIVE, SNAPSHOT_ROWS };
enum { STACKS = 1, SIZE_CLASSES, BYTES, OBJECTS, BYTES_VARIANCES, OBJECTS_VARIANCES, SAMPLES, USABLE_BYTES, BIRTHS };

/* A row has five fixed numbers, a 32-bit varint and three of 64 bits. A field's head is a tag and a length or a varint.
 * Around a profile are its own head, those of its columns, and at most four of the messages that hold it. */
enum { ROW_BYTES = 5 * 8 + 5 + 3 * 10, HEAD_BYTES = 2 + 10, PROFILE_BYTES = (1 + BIRTHS + 4) * HEAD_BYTES };

static uint8_t *put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static uint8_t *put_fixed(uint8_t *at, uint64_t value) {
    value = GUINT64_TO_LE(value);
    return mempcpy(at, &value, sizeof value);
}

static uint8_t *put_whole(uint8_t *at, double value) { return put_varint(at, hf_encode_whole(value)); }

static uint8_t *put_fraction(uint8_t *at, double value) {
    uint64_t bits = 0;
    if (value > 0) memcpy(&bits, &value, sizeof bits);
    return put_fixed(at, bits);
}

static uint8_t *put_number(uint8_t *at, unsigned field, uint64_t value) {
    return value ? put_varint(put_varint(at, field << 3 | PROTOBUF_C_WIRE_TYPE_VARINT), value) : at;
}

/* Returns where the content goes, after one byte for its length. */
static uint8_t *open_field(uint8_t *at, unsigned field) {
    return put_varint(at, field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) + 1;
}

/* Moves the content up if its length needs more than that byte. */
static inline uint8_t *close_field(uint8_t *content, const uint8_t *end) {
    const size_t size_bytes = (size_t)(end - content);
    if (size_bytes >= 0x80) memmove(content + (g_bit_storage(size_bytes) - 1) / 7, content, size_bytes);
    return put_varint(content - 1, size_bytes) + size_bytes;
}

/* Moves `at` past a packed field that has `member` of each row. */
#define PUT_COLUMN(at, profile, field, put, member)                                                                    \
    do {                                                                                                               \
        uint8_t *const column = (at) = open_field(at, field);                                                          \
        for (const hf_row *row = (profile)->rows, *end = row + (profile)->count; row < end; row++)                     \
            (at) = put(at, row->member);                                                                               \
        (at) = close_field(column, at);                                                                                \
    } while (0)

static uint8_t *put_rows(uint8_t *at, unsigned field, const hf_profile *profile) {
    if (!profile->count) return at;
    const hf_tally total = hf_profile_total(profile);
    uint8_t *const content = at = open_field(at, field);
    PUT_COLUMN(at, profile, STACKS, put_fixed, stack);
    PUT_COLUMN(at, profile, SIZE_CLASSES, put_varint, size_class);
    PUT_COLUMN(at, profile, BYTES, put_whole, tally.bytes);
    PUT_COLUMN(at, profile, OBJECTS, put_fraction, tally.objects);
    PUT_COLUMN(at, profile, BYTES_VARIANCES, put_fraction, tally.bytes_variance);
    PUT_COLUMN(at, profile, OBJECTS_VARIANCES, put_fraction, tally.objects_variance);
    PUT_COLUMN(at, profile, SAMPLES, put_whole, tally.samples);
    if (total.usable_bytes > 0) PUT_COLUMN(at, profile, USABLE_BYTES, put_whole, tally.usable_bytes);
    if (total.birth_byte_s > 0) PUT_COLUMN(at, profile, BIRTHS, put_fraction, tally.birth_byte_s);
    return close_field(content, at);
}

static uint8_t *put_peak(uint8_t *at, const hf_push *push) {
    uint8_t *const content = open_field(at, PUSH_PEAK);
    at = put_number(content, PEAK_AGE, push->peak_age_ns);
    at = put_rows(at, PEAK_ROWS, &push->peak);
    return close_field(content, put_number(at, PEAK_TRAFFIC, push->peak_traffic_bytes));
}

static uint8_t *put_snapshot(uint8_t *at, const hf_snapshot *snapshot) {
    hf_row total = {.size_class = HF_SIZE_CLASS_UNKNOWN, .tally = snapshot->live};
    uint8_t *const content = open_field(at, SNAPSHOTS_ITEMS);
    at = put_number(content, SNAPSHOT_AGE, snapshot->age_ns);
    at = put_number(at, SNAPSHOT_TRAFFIC, snapshot->traffic_bytes);
    at = put_rows(at, SNAPSHOT_LIVE, &(hf_profile){.rows = &total, .count = 1});
    return close_field(content, put_rows(at, SNAPSHOT_ROWS, &snapshot->rows));
}

static uint8_t *put_snapshots(uint8_t *at, unsigned field, const hf_snapshots *list) {
    if (!list->count) return at;
    uint8_t *const content = at = open_field(at, field);
    for (size_t i = 0; i < list->count; i++) at = put_snapshot(at, &list->items[i]);
    return close_field(content, at);
}

static size_t most_bytes(const hf_push *push) {
    size_t profiles = 4, rows = push->allocated.count + push->live.count + push->peak.count + push->freed.count;
    for (const hf_snapshots *list = push->snapshots; list < push->snapshots + HF_SNAPSHOT_LIST_COUNT; list++) {
        for (size_t i = 0; i < list->count; i++) {
            profiles += 1 + (list->items[i].rows.count > 0);
            rows += 1 + list->items[i].rows.count;
        }
    }
    return profiles * PROFILE_BYTES + rows * ROW_BYTES;
}

void hf_encode_rows(GByteArray *body, const hf_push *push) {
    const size_t before_bytes = body->len, room_bytes = before_bytes + most_bytes(push);
    if (room_bytes > G_MAXUINT) g_error("out of memory for a push");
    uint8_t *at = g_byte_array_set_size(body, (guint)room_bytes)->data + before_bytes;
    at = put_rows(at, PUSH_ALLOCATED, &push->allocated);
    at = put_rows(at, PUSH_LIVE, &push->live);
    if (push->has_peak) at = put_peak(at, push);
    at = put_rows(at, PUSH_FREED, &push->freed);
    at = put_snapshots(at, PUSH_BY_TIME, &push->snapshots[HF_SNAPSHOTS_BY_TIME]);
    at = put_snapshots(at, PUSH_BY_BYTES, &push->snapshots[HF_SNAPSHOTS_BY_BYTES]);
    at = put_snapshots(at, PUSH_AGES, &push->snapshots[HF_SNAPSHOTS_OF_AGES]);
    g_byte_array_set_size(body, (guint)(at - body->data));
}
