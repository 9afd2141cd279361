/* Private to the store: a merged view, to which the functions of view.h hand over. "Local" numbers are a source's. */
#pragma once

#include "store/errand.h"
#include "store/id_map.h"
#include "store/internal.h"
#include "store/share.h"

typedef struct {
    unsigned source;
    uint32_t release, local_release;
    uint64_t local_number;
    hf_bytes identity, progress;
} hf_merged_instance;

typedef struct {
    const char *name;
    uint32_t number;
    uint32_t local_numbers[HF_MAX_SOURCES]; /* Zero where the source lacks it. */

    /* Fetched when first needed. */
    GArray *instances; /* Of hf_merged_instance, by number less one; or NULL. */
    GHashTable *row_labels;
    bool has_failed;
    hf_horizons horizons;
} hf_merged_service;

typedef struct {
    hf_source way;
    GHashTable *services;        /* By local number. */
    GHashTable *mixed_releases;  /* The local numbers of those with instances that it does not show. */
    hf_id_map stacks, locations; /* From a local id to the view's. */
} hf_merged_source;

/* Stacks or locations. */
typedef struct {
    GHashTable *by_key;
    GPtrArray *by_number;
} hf_merged_table;

typedef struct hf_merged_cache hf_merged_cache;

struct hf_merged {
    hf_merged_source *sources;
    size_t source_count;
    GPtrArray *services; /* By number less one, which is in order of name. */
    GHashTable *by_id;   /* An instance's store id, or zero if no source has it. */
    uint32_t release_count;
    GPtrArray *kept; /* GBytes that records point into. */
    GStringChunk *texts;
    hf_merged_table stacks, locations;
    hf_merged_cache *cache;
};

/* merged.c */
void hf_merged_free(hf_merged *merged);
hf_status hf_merged_each_service(hf_merged *merged, hf_service_fn visit, void *context);
hf_status hf_merged_each_instance(hf_merged *merged, uint32_t service, hf_instance_fn visit, void *context,
                                  hf_error *error);
hf_status hf_merged_identify(hf_merged *merged, hf_instance *instance);
hf_status hf_merged_find_instance(hf_instance *out, hf_merged *merged, const uint8_t id[HF_INSTANCE_ID_BYTES],
                                  hf_error *error);
hf_status hf_merged_has_row_label(bool *out, hf_merged *merged, uint32_t service, const char *name, hf_error *error);
hf_status hf_merged_horizons(hf_horizons *out, hf_merged *merged, uint32_t service, hf_error *error);

static inline hf_merged_service *hf_merged_service_at(const hf_merged *merged, uint32_t number) {
    return merged->services->pdata[number - 1];
}

static inline const hf_merged_instance *hf_merged_instance_of(const hf_merged *merged, const hf_instance *instance) {
    return &g_array_index(hf_merged_service_at(merged, instance->service)->instances, hf_merged_instance,
                          instance->number - 1);
}

/* merged_stacks.c */
void hf_merged_table_init(hf_merged_table *table);
void hf_merged_table_fini(hf_merged_table *table);
hf_status hf_merged_define(hf_merged *merged, unsigned source, hf_bytes definitions, hf_error *error);
hf_status hf_merged_get(hf_bytes *out, hf_merged *merged, hf_table table, uint64_t id);
/* For rows that were decoded with the view's number for the instance's service. */
hf_status hf_merged_renumber(hf_profile *rows, hf_merged *merged, const hf_instance *instance, hf_error *error);

/* merged_errands.c */
hf_merged_cache *hf_merged_cache_new(void);
void hf_merged_cache_free(hf_merged_cache *cache);
/* Runs one errand, whose result lasts as long as the view. */
hf_status hf_merged_fetch(hf_bytes *out, hf_merged *merged, unsigned source, const hf_errand *errand, hf_error *error);
void hf_merged_expect(hf_merged *merged, const hf_instance *const *instances, size_t count);
hf_status hf_merged_scan(hf_view *view, const hf_instance *instance, hf_errand_kind kind, const hf_scan *scan,
                         hf_error *error);
/* As hf_detail_get. The record lasts until the next errand. */
hf_status hf_merged_detail(hf_bytes *out, hf_merged *merged, const hf_instance *instance, unsigned kind,
                           hf_error *error);

static inline hf_status hf_merged_require(bool is_sound, hf_error *error) {
    return is_sound ? HF_OK : hf_fail(error, HF_ERR_IO, "another server's answer cannot be read");
}
