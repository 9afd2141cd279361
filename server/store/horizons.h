/* How far back a service's history goes at each level. Horizons only move forward, and move before anything is deleted,
 * so a reader that honours them never sees a time that is half gone. */
#pragma once

#include "store/view.h"

/* The values are stored. */
typedef enum { HF_DROP_FOR_AGE, HF_DROP_FOR_DISK, HF_DROP_FOR_INSTANCES } hf_drop_cause;

typedef struct {
    /* A level's blocks go up to this time. An instance that the store met later keeps all of its own, so that data
     * which arrives with old times is kept as long as any other. */
    int64_t due_ms[HF_LEVEL_COUNT];
    hf_drop_cause causes[HF_LEVEL_COUNT];
    int64_t expired_ms; /* The edge of a window at or before the days' `due_ms`. Nothing is left up to it. */
    int64_t swept_ms;   /* What `expired_ms` was when unused stacks and releases were last removed. */
    bool has_expired;   /* Some instance has lost data to it. */
} hf_horizons;

/* All zeros for a service that retention has not visited. */
hf_status hf_view_horizons(hf_horizons *out, hf_view *view, uint32_t service, hf_error *error);

/* The level's blocks go up to this edge of a coarser window. */
int64_t hf_horizons_cut_ms(const hf_horizons *horizons, hf_level level);
/* Moves a level's horizon forward, and with it those of the finer levels. */
void hf_horizons_raise(hf_horizons *horizons, hf_level level, int64_t due_ms, hf_drop_cause cause);

typedef enum { HF_EXPIRED_NOTHING, HF_EXPIRED_PART, HF_EXPIRED_ALL } hf_expired;

/* Makes the instance's data start no earlier than the horizon, unless it is exempt. */
hf_expired hf_horizons_clip(const hf_horizons *horizons, hf_progress *progress);

/* The finest level at which the instance still has the push that ended at `time_ms`. */
hf_level hf_progress_finest(const hf_progress *progress, int64_t time_ms);
/* When the finest block that holds that push ends, at the latest. */
int64_t hf_progress_block_end_ms(const hf_progress *progress, int64_t time_ms);

typedef struct {
    uint32_t number;                       /* Zero if there is no such release. */
    double expired_bytes, expired_objects; /* What its agents' expired pushes had allocated from malloc's heap. */
} hf_release_record;

hf_status hf_view_release(hf_release_record *out, hf_view *view, uint32_t service, const char *version,
                          hf_error *error);
