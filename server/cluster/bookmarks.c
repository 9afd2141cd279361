#include "cluster/bookmarks.h"

#include "base/clock.h"
#include "store/notes.h"

#define NOTE "log/bookmarks"
#define BOOKMARK "((tt)xxx)"

hf_status hf_bookmarks_load(hf_bookmarks *out, hf_view *view, hf_error *error) {
    g_autoptr(GVariant) note = NULL;
    const hf_status status = hf_view_note(&note, view, NOTE, "a" BOOKMARK, error);
    *out = (hf_bookmarks){0};
    if (status || !note) return status;
    if (g_variant_get_size(note) != sizeof *out)
        return hf_fail(error, HF_ERR_IO, "the store's place in the cluster's log is damaged");
    g_variant_store(note, out);
    return HF_OK;
}

hf_status hf_bookmarks_save(hf_writer *writer, const hf_bookmarks *bookmarks, hf_error *error) {
    GVariant *note = g_variant_new_fixed_array(G_VARIANT_TYPE(BOOKMARK), bookmarks->partitions, HF_PARTITION_COUNT,
                                               sizeof(hf_bookmark));
    return hf_writer_put_note(writer, NOTE, note, error);
}

void hf_bookmark_lose(hf_bookmark *bookmark, int64_t to_ms) {
    if (!bookmark->lost_from_ms) bookmark->lost_from_ms = MAX(bookmark->complete_ms, 1);
    bookmark->lost_to_ms = MAX(MAX(bookmark->lost_to_ms, bookmark->lost_from_ms), to_ms);
}

hf_partitions hf_bookmarks_pass(hf_bookmarks *bookmarks, hf_partitions *lost, hf_partitions held, unsigned stream,
                                const hf_fed *fed, int64_t time_ms) {
    const int64_t now_ms = hf_clock_unix_ms();
    hf_partitions moved = 0;
    for (unsigned partition = stream * HF_STREAM_PARTITIONS; hf_stream_of(partition) == stream; partition++) {
        hf_bookmark *bookmark = &bookmarks->partitions[partition];
        const bool is_void = fed->starts_over && bookmark->position.sequence;
        const bool moves =
            hf_partitions_have(held, partition) && (is_void || fed->position.sequence > bookmark->position.sequence);
        if (is_void || (moves && fed->position.sequence > bookmark->position.sequence + 1)) {
            /* A stream that lost its end still begins with old entries. */
            hf_bookmark_lose(bookmark, time_ms > bookmark->complete_ms || !is_void ? time_ms : now_ms);
            *lost |= (hf_partitions)1 << partition;
        }
        if (is_void) bookmark->position = (hf_position){0};
        if (!moves) continue;
        moved |= (hf_partitions)1 << partition;
        bookmark->position = fed->position;
        bookmark->complete_ms = MIN(MAX(is_void ? 0 : bookmark->complete_ms, time_ms), now_ms);
    }
    return moved;
}
