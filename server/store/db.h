/* Private to the store: its tables, their keys, and the few ways in which it uses LMDB. Numbers in keys are big-endian,
 * so that keys sort by them. */
#pragma once

#include <lmdb.h>

#include "store/block.h"
#include "store/memos.h"
#include "store/store.h"
#include "store/view.h"
#include "store/writer.h"

/* The values are stored, so new tables go at the end. */
typedef enum {
    HF_TABLE_COUNTERS,        /* service, table: the last number given out */
    HF_TABLE_SERVICES,        /* name: service */
    HF_TABLE_RELEASES,        /* service, version: hf_release_record */
    HF_TABLE_INSTANCE_IDS,    /* instance id: service, instance */
    HF_TABLE_IDENTITIES,      /* service, instance: release and hf_identity */
    HF_TABLE_PROGRESS,        /* service, instance: hf_progress */
    HF_TABLE_PEAKS,           /* service, instance: a block whose live rows are the peak's */
    HF_TABLE_STACK_KEYS,      /* service, key: stack, and the last day on which a push named it */
    HF_TABLE_STACKS,          /* service, stack: flags and locations */
    HF_TABLE_LOCATION_KEYS,   /* service, key: location */
    HF_TABLE_LOCATIONS,       /* service, location: hf_location */
    HF_TABLE_LOG,             /* segment: the blocks of pushes, in order of arrival */
    HF_TABLE_ROLLUPS,         /* level, service, instance, window: a block */
    HF_TABLE_RELEASE_ROLLUPS, /* level, release, window: the sum of what its instances' roll-ups allocated */
    HF_TABLE_DUE,             /* time, service, instance: nothing; it has a roll-up to be built by then */
    HF_TABLE_DETAILS,         /* service, instance, kind: the latest of its snapshots, free blocks or scan history */
    HF_TABLE_ROW_LABELS,      /* service, name: 1, if some stack has a label of that name */
    HF_TABLE_HORIZONS,        /* service: hf_horizons */
    HF_TABLE_DELETED,         /* service: 1; it has lost its name, and its records are yet to be removed */
    HF_TABLE_LOG_MARKS,       /* segment: by when it and all before it had arrived, and their pushes had ended */
    HF_TABLE_NOTES,           /* name: see notes.h */
    HF_TABLE_COUNT
} hf_table;

struct hf_store {
    MDB_env *env;
    MDB_dbi tables[HF_TABLE_COUNT];
    int lock_fd;
};

typedef struct hf_merged hf_merged;

struct hf_view {
    hf_merged *merged; /* If set, it has no store or transaction. */
    hf_store *store;
    MDB_txn *txn;
    GStringChunk *copies; /* The writer's only, since each write may move what it has read. */
    hf_block_codec codec;
    hf_bytes visiting; /* The record of the block that a scan is at. */
};

/* The latest of some pushes. */
typedef struct {
    int64_t arrived_ms, end_ms;
} hf_log_times;

/* See claims.c. */
typedef struct {
    GHashTable *by_service; /* Bytes: what its pushes of this minute took, and what their roll-ups may. */
    int64_t minute_ms;
    uint64_t used_bytes; /* Of the store when the push in hand was admitted, or zero. */
} hf_claims;

struct hf_writer {
    hf_view view;
    GByteArray *record;  /* Scratch. */
    GByteArray *segment; /* Blocks that are not yet in the log. */
    uint64_t segment_number;
    hf_log_times segment_times;
    hf_memos memos, location_memos;
    hf_bounds bounds;
    int64_t today_ms;          /* The end of the day on which the pushes in hand arrived. */
    int64_t used_until_ms;     /* That of the last day on which they may count. */
    GHashTable *held_services; /* The numbers of those that fill the disk and have nothing old to give up. */
    hf_claims claims;
    bool admits_all;
};

typedef struct {
    size_t size_bytes;
    uint8_t data[HF_MAX_LABEL_VALUE_BYTES + sizeof(uint64_t)];
} hf_key;

enum { HF_SERVICE_KEY_BYTES = 4 };

void hf_key_add_number(hf_key *key, uint64_t number, size_t width_bytes);
uint64_t hf_key_number_at(const MDB_val *key, size_t offset, size_t width_bytes);
uint64_t hf_key_number(const hf_key *key, size_t offset, size_t width_bytes);
hf_key hf_key_of(const void *data, size_t size_bytes);
/* For the many tables keyed by a service and a number within it. */
hf_key hf_key_in_service(uint32_t service, uint64_t number);
hf_key hf_key_of_name(uint32_t service, const char *name);
hf_key hf_key_of_rollup(hf_level level, const hf_instance *instance, int64_t window_ms);
hf_key hf_key_of_release_rollup(hf_level level, uint32_t release, int64_t window_ms);

/* Translates one of LMDB's results. MDB_NOTFOUND becomes HF_ERR_NOT_FOUND, with no message. */
hf_status hf_db_check(int result, hf_error *error);
/* HF_ERR_IO if the record was damaged, or if it is HF_ERR_NOT_FOUND although another record refers to it. */
hf_status hf_db_require(hf_status status, const hf_bytes *record, const char *what, hf_error *error);

hf_status hf_db_get(hf_bytes *out, hf_view *view, hf_table table, const hf_key *key, hf_error *error);
/* The record with the greatest key that is at most `key` and shares its first `prefix_bytes`. */
hf_status hf_db_get_floor(hf_bytes *out, hf_view *view, hf_table table, const hf_key *key, size_t prefix_bytes,
                          hf_error *error);
/* The first record after `key` that shares its first `prefix_bytes`. On success, `key` becomes that record's. */
hf_status hf_db_get_next(hf_bytes *out, hf_key *key, hf_view *view, hf_table table, size_t prefix_bytes,
                         hf_error *error);
/* Zero, with HF_OK, if there is no such record. */
hf_status hf_db_get_number(uint64_t *out, hf_view *view, hf_table table, const hf_key *key, hf_error *error);

/* Stops the walk by failing. It must not write to the store. */
typedef hf_status (*hf_record_fn)(void *context, const MDB_val *key, hf_bytes record);
/* Visits the records with keys from `first` to `last`, both included. */
hf_status hf_db_each(hf_view *view, hf_table table, const hf_key *first, const hf_key *last, hf_record_fn visit,
                     void *context, hf_error *error);

/* The writer's scratch record, emptied. */
GByteArray *hf_db_record(hf_writer *writer);
hf_status hf_db_put(hf_writer *writer, hf_table table, const hf_key *key, const GByteArray *record, hf_error *error);
hf_status hf_db_put_number(hf_writer *writer, hf_table table, const hf_key *key, uint64_t number, hf_error *error);
hf_status hf_db_delete(hf_writer *writer, hf_table table, const hf_key *key, hf_error *error);
/* Counts from 1 and never repeats, for each table and service (or 0). */
hf_status hf_db_next_number(uint64_t *out, hf_writer *writer, hf_table table, uint32_t service, hf_error *error);

typedef struct {
    uint64_t count, size_bytes;
} hf_extent;

/* The table's records, and the pages that they take. */
hf_status hf_db_measure(hf_extent *out, hf_view *view, hf_table table, hf_error *error);
/* Deletes the first `limit` records with keys from `first` to `last`. `out` gets them and their values' sizes. */
hf_status hf_db_delete_range(hf_extent *out, hf_writer *writer, hf_table table, const hf_key *first, const hf_key *last,
                             size_t limit, hf_error *error);
