/* Which functions are new, have vanished or were renamed, and where cost only passed from one to another, as it does
 * when a function is inlined or split off. */
#pragma once

#include "analysis/evidence.h"

typedef enum { HF_KIN_MATCHED, HF_KIN_NEW, HF_KIN_VANISHED, HF_KIN_RENAMED, HF_KIN_MOVED } hf_kin_status;

const char *hf_kin_status_name(hf_kin_status status);

/* The arrays hold function numbers, and are NULL for a function that stands alone. */
typedef struct {
    hf_kin_status status;
    GArray *from, *to;
    GArray *group;     /* All that are linked with it, itself included. They are judged together. */
    uint32_t known_as; /* Its own number, but for the old name of a renamed function. */
} hf_kin;

/* One hf_kin for each function of the catalog. Release the result with g_array_unref. */
GArray *hf_lineage_trace(const hf_catalog *catalog, const hf_side sides[HF_SIDE_COUNT]);
