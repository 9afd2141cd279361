#include "summary/snapshot.h"

#include <stdlib.h>

#include "base/memory.h"

hf_snapshot *hf_snapshots_add(hf_snapshots *list) {
    enum { STEP = 32 };
    if (list->count % STEP == 0) list->items = hf_resize(list->items, list->count + STEP, sizeof *list->items);
    list->items[list->count] = (hf_snapshot){0};
    return &list->items[list->count++];
}

void hf_snapshots_fini(hf_snapshots *list) {
    for (size_t i = 0; i < list->count; i++) hf_profile_fini(&list->items[i].rows);
    free(list->items);
    *list = (hf_snapshots){0};
}
