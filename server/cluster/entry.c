#include "cluster/entry.h"

#include "base/clock.h"

/* Readers ask for many messages at once, so each stays well under NATS's usual limit of 1 MiB. */
enum { MAX_PIECE_BYTES = 256 << 10, ENVELOPE_BYTES = 1024, PAUSE_MS = 20 };

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

hf_entry hf_entry_make(const hf_streams *streams, hf_entry_kind kind, uint64_t token) {
    return (hf_entry){kind, .time_ms = hf_clock_unix_ms(), .origin = streams->origin, .token = token};
}

GBytes *hf_entry_encode(const hf_entry *entry) {
    g_autoptr(GVariant) made = g_variant_ref_sink(g_variant_new(
        "(uuxt^ay^ay@at@ay)", entry->kind, entry->partition, entry->time_ms, entry->token, entry->origin,
        entry->name ? entry->name : "",
        g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, entry->pieces, entry->piece_count, sizeof *entry->pieces),
        g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, entry->body, entry->body_bytes, 1)));
    return g_variant_get_data_as_bytes(made);
}

hf_entry hf_entry_decode(GBytes *bytes) {
    hf_entry entry = {.parsed =
                          g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(uuxtayayatay)"), bytes, false))};
    g_autoptr(GVariant) pieces = NULL, body = NULL;
    g_variant_get(entry.parsed, "(uuxt^&ay^&ay@at@ay)", &entry.kind, &entry.partition, &entry.time_ms, &entry.token,
                  &entry.origin, &entry.name, &pieces, &body);
    entry.pieces = g_variant_get_fixed_array(pieces, &entry.piece_count, sizeof *entry.pieces);
    entry.body = g_variant_get_fixed_array(body, &entry.body_bytes, 1);
    const bool is_sound = entry.partition < HF_PARTITION_COUNT && entry.time_ms > 0 &&
                          entry.time_ms < INT64_MAX / HF_NS_PER_MS && g_uuid_string_is_valid(entry.origin);
    if (!is_sound) entry = (hf_entry){.origin = "", .name = "", .parsed = entry.parsed};
    return entry;
}

void hf_entry_fini(hf_entry *entry) { g_clear_pointer(&entry->parsed, g_variant_unref); }

static size_t room_bytes(const hf_streams *streams) {
    return (size_t)MAX(natsConnection_GetMaxPayload(streams->connection) - ENVELOPE_BYTES, ENVELOPE_BYTES);
}

static size_t piece_bytes(const hf_streams *streams) { return MIN(room_bytes(streams), MAX_PIECE_BYTES); }

bool hf_entry_fits(const hf_streams *streams, size_t body_bytes) { return body_bytes <= piece_bytes(streams); }

hf_status hf_entry_split(GBytes **out, hf_streams *streams, unsigned stream, const hf_entry *entry, int64_t patience_ms,
                         hf_error *error) {
    const size_t step_bytes = piece_bytes(streams);
    const size_t count = entry->body_bytes > step_bytes ? (entry->body_bytes - 1) / step_bytes + 1 : 0;
    if (count > room_bytes(streams) / sizeof *entry->pieces)
        return hf_fail(error, HF_ERR_LIMIT, "it is too large for NATS's max_payload, even in pieces");
    g_autofree uint64_t *sequences = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        hf_entry piece = hf_entry_make(streams, HF_ENTRY_PIECE, entry->token);
        piece.body = entry->body + i * step_bytes;
        piece.body_bytes = MIN(step_bytes, entry->body_bytes - i * step_bytes);
        g_autoptr(GBytes) encoded = hf_entry_encode(&piece);
        const hf_status status = streams->is_stopping
                                     ? hf_fail(error, HF_ERR_FULL, "the server is stopping")
                                     : hf_streams_append(&sequences[i], streams, stream, encoded, patience_ms, error);
        if (status) return status;
    }
    hf_entry head = *entry;
    head.pieces = sequences;
    head.piece_count = count;
    if (count) head.body_bytes = 0;
    *out = hf_entry_encode(&head);
    return HF_OK;
}

static hf_status read_patiently(GBytes **out, hf_streams *streams, unsigned stream, uint64_t sequence,
                                hf_error *error) {
    for (;; g_usleep(PAUSE_MS * 1000UL)) {
        if (streams->is_stopping) return hf_fail(error, HF_ERR_FULL, "the server is stopping");
        const hf_status status = hf_streams_read(out, streams, stream, sequence, error);
        if (status != HF_ERR_FULL) return status;
    }
}

hf_status hf_entry_each_piece(hf_streams *streams, unsigned stream, const hf_entry *entry, hf_piece_fn visit,
                              void *context, hf_error *error) {
    hf_status status = entry->body_bytes ? visit(context, entry->body, entry->body_bytes, error) : HF_OK;
    for (size_t i = 0; !status && i < entry->piece_count; i++) {
        g_autoptr(GBytes) bytes = NULL;
        status = read_patiently(&bytes, streams, stream, entry->pieces[i], error);
        if (status) break;
        hf_entry piece = hf_entry_decode(bytes);
        if (piece.kind == HF_ENTRY_PIECE && piece.token == entry->token && g_str_equal(piece.origin, entry->origin))
            status = visit(context, piece.body, piece.body_bytes, error);
        else
            status = hf_fail(error, HF_ERR_NOT_FOUND, "a piece of it is not in the log");
        hf_entry_fini(&piece);
    }
    return status;
}
