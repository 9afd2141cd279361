/* Private to the http module: what the server keeps for /metrics. Any thread may add to a counter. */
#pragma once

#include "base/latency.h"
#include "query/census.h"

typedef enum {
    HF_PUSH_APPLIED,
    HF_PUSH_DUPLICATE,
    HF_PUSH_NEED_STATE,
    HF_PUSH_REFUSED,
    HF_PUSH_UNAVAILABLE,
    HF_PUSH_OUTCOME_COUNT
} hf_push_outcome;

typedef enum {
    HF_QUERY_OK,
    HF_QUERY_REFUSED,
    HF_QUERY_UNAVAILABLE,
    HF_QUERY_FAILED,
    HF_QUERY_OUTCOME_COUNT
} hf_query_outcome;

typedef struct {
    int64_t started_ms;
    _Atomic uint64_t pushes[HF_PUSH_OUTCOME_COUNT], push_bytes;
    _Atomic uint64_t queries[HF_QUERY_OUTCOME_COUNT], restarted_queries;
    hf_latency query_latency;

    GMutex scraping; /* Guards the census. Only scrapes take it. */
    hf_census *census;
} hf_monitor;
