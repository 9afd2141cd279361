/* The lines that Mono's SGen collector logs, in every spelling that it has had. */
#pragma once

#include "base/status.h"
#include "summary/gc.h"

#define HF_SGEN_UNKNOWN UINT64_MAX

typedef enum { HF_SGEN_MINOR, HF_SGEN_MAJOR, HF_SGEN_SWEEP } hf_sgen_kind;

typedef enum {
    HF_SGEN_ORDINARY,
    HF_SGEN_OVERFLOWED,  /* One line stands for a minor collection and the major one that it became. */
    HF_SGEN_OF_OVERFLOW, /* It followed the collection before it, without restarting the world. */
} hf_sgen_overflow;

/* Any figure may be HF_SGEN_UNKNOWN. All fields are words, so that its bytes can be hashed. */
typedef struct {
    uint64_t kind, overflow;
    uint64_t work_ns; /* `pause` or `time`. A concurrent collection does most of it while the program runs. */
    uint64_t stop_ns; /* `total` or `stw`: how long the world was stopped. */
    uint64_t bridge_ns, promoted_bytes;
    uint64_t sizes_bytes[HF_GC_SIZE_COUNT];
} hf_sgen_record;

/* Reads the next record in a line, whatever comes before and after it, and moves `*rest` past it.
 * HF_ERR_NOT_FOUND, with no message: there is no more. HF_ERR_MALFORMED: it is damaged, but others may follow. */
hf_status hf_sgen_next_record(hf_sgen_record *out, const char **rest, hf_error *error);
