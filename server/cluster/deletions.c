#include "cluster/deletions.h"

#include "store/notes.h"

#define NOTE "log/deletions"

/* The oldest is forgotten. It matters only to a partition that is replayed from before it. */
enum { MAX_DELETIONS = 1024 };
/* Stands for an entry that lies before all that can still be read. */
enum { LONG_AGO = 1 };

static hf_deletion *at(const GArray *deletions, guint index) { return &g_array_index(deletions, hf_deletion, index); }

hf_status hf_deletions_load(GArray **out, hf_view *view, hf_error *error) {
    g_autoptr(GVariant) note = NULL;
    const hf_status status = hf_view_note(&note, view, NOTE, "ay", error);
    if (status) return status;
    *out = g_array_new(false, false, sizeof(hf_deletion));
    if (note)
        g_array_append_vals(*out, g_variant_get_data(note), (guint)(g_variant_get_size(note) / sizeof(hf_deletion)));
    return HF_OK;
}

hf_status hf_deletions_save(hf_writer *writer, const GArray *deletions, hf_error *error) {
    const size_t size_bytes = deletions->len * sizeof(hf_deletion);
    return hf_writer_put_note(writer, NOTE,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, deletions->data, size_bytes, 1), error);
}

bool hf_deletions_meet(GArray *deletions, const hf_entry *entry, unsigned stream, uint64_t sequence) {
    for (guint i = 0; i < deletions->len; i++) {
        hf_deletion *known = at(deletions, i);
        if (known->token != entry->token || !g_str_equal(known->origin, entry->origin)) continue;
        if (!known->sequences[stream]) known->sequences[stream] = sequence;
        return false;
    }
    hf_deletion met = {entry->time_ms, .token = entry->token};
    met.sequences[stream] = sequence;
    g_strlcpy(met.origin, entry->origin, sizeof met.origin);
    g_strlcpy(met.service, entry->name, sizeof met.service);
    if (deletions->len == MAX_DELETIONS) g_array_remove_index(deletions, 0);
    g_array_append_val(deletions, met);
    return true;
}

bool hf_deletions_give_up(GArray *deletions, unsigned stream, int64_t before_ms) {
    bool has_any = false;
    for (guint i = 0; i < deletions->len; i++) {
        hf_deletion *known = at(deletions, i);
        if (known->sequences[stream] || known->time_ms >= before_ms) continue;
        known->sequences[stream] = LONG_AGO;
        has_any = true;
    }
    return has_any;
}

void hf_deletions_start_over(GArray *deletions, unsigned stream) {
    for (guint i = 0; i < deletions->len; i++) at(deletions, i)->sequences[stream] = LONG_AGO;
}

bool hf_deletions_cover(const GArray *deletions, const char *service, unsigned stream, uint64_t sequence) {
    for (guint i = 0; i < deletions->len; i++) {
        const hf_deletion *known = at(deletions, i);
        const bool lies_before = !known->sequences[stream] || sequence < known->sequences[stream];
        if (lies_before && g_str_equal(known->service, service)) return true;
    }
    return false;
}

GBytes *hf_deletion_encode(const hf_deletion *deletion) {
    return hf_entry_encode(&(hf_entry){HF_ENTRY_DELETION, .time_ms = deletion->time_ms, .origin = deletion->origin,
                                       .token = deletion->token, .name = deletion->service});
}
