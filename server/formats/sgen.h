/* A log of Mono's SGen collector: its records, and what they add up to. */
#pragma once

#include "formats/lines.h"
#include "formats/reader.h"
#include "formats/sgen_line.h"

extern const hf_reader hf_reader_sgen;

/* `digest` is a hash of the log's records up to this one, and of nothing else in it. */
typedef void (*hf_sgen_record_fn)(void *context, const hf_sgen_record *record, uint64_t digest);

/* Feed its `lines`, and end with hf_lines_fini. It must not move. */
typedef struct {
    hf_lines lines;
    hf_complaints *complaints;
    hf_sgen_record_fn visit;
    void *context;
    uint64_t digest;
} hf_sgen_log;

void hf_sgen_log_init(hf_sgen_log *log, hf_complaints *complaints, hf_sgen_record_fn visit, void *context);

/* All zeros is the sum of nothing. */
typedef struct {
    hf_gc gc;

    /* Private: the latest collection, whose pause may turn out to hold the next one's. */
    hf_sgen_record last;
    bool has_last, is_last_counted;
} hf_sgen_sum;

void hf_sgen_sum_add(hf_sgen_sum *sum, const hf_sgen_record *record);
/* Before any is added: tells of a record that an earlier sum counted, so that no pause counts in both. */
void hf_sgen_sum_follow(hf_sgen_sum *sum, const hf_sgen_record *counted);
/* Completes `gc`. */
void hf_sgen_sum_finish(hf_sgen_sum *sum);
