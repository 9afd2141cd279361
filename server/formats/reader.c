#include "formats/reader.h"

#include "formats/site_table.h"

void hf_reading_init(hf_reading *reading, const hf_identity *identity) {
    *reading = (hf_reading){
        .push = {.identity = *identity, .first_sequence = 1, .last_sequence = 1, .complete = true, .final = true},
        .owned = g_ptr_array_new_with_free_func(g_free),
        .sites = hf_site_table_new(),
        .inodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void hf_reading_fini(hf_reading *reading) {
    hf_push *push = &reading->push;
    hf_profile_fini(&push->allocated);
    hf_profile_fini(&push->live);
    hf_profile_fini(&push->peak);
    hf_profile_fini(&push->freed);
    for (int i = 0; i < HF_SNAPSHOT_LIST_COUNT; i++) hf_snapshots_fini(&push->snapshots[i]);
    g_hash_table_unref(reading->inodes);
    hf_site_table_free(reading->sites);
    g_ptr_array_unref(reading->owned);
}
