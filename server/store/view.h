/* Reading: a snapshot of the store, for one thread at a time. Text that it yields lasts as long as it does.
 * Every function can fail with HF_ERR_IO, when the store is damaged. A visitor stops a walk by failing. */
#pragma once

#include <glib.h>

#include "store/records.h"
#include "store/store.h"

typedef struct hf_view hf_view;

hf_status hf_view_new(hf_view **out, hf_store *store, hf_error *error);
void hf_view_free(hf_view *view);

/* The pages that hold records. The rest of the file is free for new ones. */
hf_status hf_view_used_bytes(uint64_t *out, hf_view *view, hf_error *error);

/* In order of name. `name` lasts only for the call. */
typedef hf_status (*hf_service_fn)(void *context, uint32_t service, const char *name);
hf_status hf_view_each_service(hf_view *view, hf_service_fn visit, void *context, hf_error *error);
/* Zero if there is none of that name. */
hf_status hf_view_find_service(uint32_t *out, hf_view *view, const char *name, hf_error *error);

/* In the order in which the store met them. The identity is not filled in until hf_view_identify is called. */
typedef hf_status (*hf_instance_fn)(void *context, hf_instance *instance);
hf_status hf_view_each_instance(hf_view *view, uint32_t service, hf_instance_fn visit, void *context, hf_error *error);
hf_status hf_view_identify(hf_view *view, hf_instance *instance, hf_error *error);
/* With its identity. HF_ERR_NOT_FOUND: there is none with that id. */
hf_status hf_view_find_instance(hf_instance *out, hf_view *view, const uint8_t id[HF_INSTANCE_ID_BYTES],
                                hf_error *error);

/* Which of a merged view's stores has an instance (store/share.h). Each has roll-ups of its own part of a release. */
typedef struct {
    unsigned source;
    bool hides_peers; /* Its roll-ups of the release also hold instances that the view does not take from it. */
} hf_origin;

hf_origin hf_view_origin(hf_view *view, const hf_instance *instance);
/* A hint that these will be read, in this order or its reverse. They must stay in place while the view is read. */
void hf_view_expect(hf_view *view, const hf_instance *const *instances, size_t count);

typedef struct {
    uint32_t flags;
    size_t depth;
    uint64_t locations[HF_MAX_STACK_DEPTH]; /* Store ids, the allocating one first. */
    hf_label labels[HF_MAX_ROW_LABELS];
    size_t label_count;
} hf_stored_stack;

/* `location.frames` points at `frames`. */
typedef struct {
    hf_location location;
    hf_frame frames[HF_MAX_INLINE_DEPTH];
} hf_stored_location;

hf_status hf_view_stack(hf_stored_stack *out, hf_view *view, uint64_t id, hf_error *error);
/* Whether some stack of the service has a label of that name. */
hf_status hf_view_has_row_label(bool *out, hf_view *view, uint32_t service, const char *name, hf_error *error);
hf_status hf_view_location(hf_stored_location *out, hf_view *view, uint64_t id, hf_error *error);
/* Of every service. `location` lasts only for the call. */
typedef hf_status (*hf_location_fn)(void *context, const hf_location *location);
hf_status hf_view_each_location(hf_view *view, hf_location_fn visit, void *context, hf_error *error);

/* `block` lasts only for the call. */
typedef hf_status (*hf_block_fn)(void *context, const hf_block *block);

typedef struct {
    int64_t from_ms, to_ms; /* The pushes that ended in (from, to]. */
    hf_level coarsest;
    unsigned parts; /* HF_PART_* */
    hf_block_fn visit;
    void *context;

    /* Hints, which save a merged view bytes and round trips. */
    bool stops_at_first;    /* The visitor ends the scan at its first block. */
    int64_t last_window_ms; /* For a release: the windows up to this one are wanted next. */
} hf_scan;

/* Visits, oldest first, the fewest blocks that hold exactly those pushes of the instance. Where finer blocks have been
 * deleted, a roll-up counts as one push, even if it is coarser than `coarsest`. */
hf_status hf_view_scan(hf_view *view, const hf_instance *instance, const hf_scan *scan, hf_error *error);

/* Visits, oldest first, blocks whose live rows add up to the instance's last reading at or before `time_ms`. */
hf_status hf_view_scan_live(hf_view *view, const hf_instance *instance, int64_t time_ms, hf_block_fn visit,
                            void *context, hf_error *error);

/* Visits one block, if there is one: what was allocated in the window at the scan's `coarsest` level that ends at its
 * `to_ms`, by those instances of `member`'s release whose `rolled_ms` for that level has reached `to_ms`. The block has
 * no live rows, and its span only totals and loss. */
hf_status hf_view_scan_release(hf_view *view, const hf_instance *member, const hf_scan *scan, hf_error *error);

/* Visits one block if the instance has a peak: its live rows are the peak's, and its span ends at the peak's age and
 * traffic. */
hf_status hf_view_scan_peak(hf_view *view, const hf_instance *instance, hf_block_fn visit, void *context,
                            hf_error *error);

/* The latest that the instance sent, or an empty list. Call hf_snapshots_fini on failure too. */
hf_status hf_view_snapshots(hf_snapshots *out, hf_view *view, const hf_instance *instance, hf_snapshot_list which,
                            hf_error *error);
/* The latest that the instance sent. HF_ERR_NOT_FOUND, with no message: it sent none. */
hf_status hf_view_free_blocks(hf_free_blocks *out, hf_view *view, const hf_instance *instance, hf_error *error);
hf_status hf_view_scan_history(hf_scan_history *out, hf_view *view, const hf_instance *instance, hf_error *error);
/* The latest that the instance sent, or an empty one. */
hf_status hf_view_cursor(hf_cursor *out, hf_view *view, const hf_instance *instance, hf_error *error);
