/* Private to the store: what a merged view and a share say to each other.
 *
 * A question is a list of errands. Its answer is a blob of definitions, and then a blob for each errand that there was
 * room for, which is at least the first. A definition is a table, a store id and that record. A share defines each
 * stack and location once, before it is first used. All numbers are the share's. */
#pragma once

#include "store/bytes.h"

typedef enum {
    HF_ERRAND_SERVICES,  /* Gives each number and name. */
    HF_ERRAND_INSTANCES, /* Gives the service's horizons and row labels, and each instance's release and records. */
    HF_ERRAND_FIND,      /* Gives the service of the instance whose id is in the two times, or nothing. */
    HF_ERRAND_DETAIL,    /* Gives the record whose kind is in `parts`, or nothing. */
    /* Each of these gives the level and the record of each block. */
    HF_ERRAND_RANGE,
    HF_ERRAND_FIRST, /* Only the first of the range. */
    HF_ERRAND_LIVE,
    HF_ERRAND_PEAK,
    HF_ERRAND_RELEASE, /* `number` is a release's. */
    HF_ERRAND_KIND_COUNT
} hf_errand_kind;

typedef union {
    struct {
        int64_t kind, service, number;
        int64_t first_end_ms, expired_ms; /* The instance's, as hf_horizons_clip has left them. */
        int64_t from_ms, to_ms, coarsest, parts;
    };
    int64_t words[9];
} hf_errand;

enum { HF_MAX_ERRAND_BYTES = sizeof(hf_errand) / sizeof(int64_t) * HF_MAX_VARINT_BYTES };

static inline void hf_errand_put(GByteArray *out, const hf_errand *errand) {
    for (size_t i = 0; i < G_N_ELEMENTS(errand->words); i++) hf_put_signed(out, errand->words[i]);
}

static inline hf_errand hf_errand_take(hf_bytes *in) {
    hf_errand errand;
    for (size_t i = 0; i < G_N_ELEMENTS(errand.words); i++) errand.words[i] = hf_take_signed(in);
    return errand;
}

static inline hf_bytes hf_bytes_peek(GBytes *bytes) {
    return (hf_bytes){.next = g_bytes_get_data(bytes, NULL), .left_bytes = g_bytes_get_size(bytes)};
}

static inline void hf_put_record(GByteArray *out, hf_bytes record) { hf_put_blob(out, record.next, record.left_bytes); }
