/* A profile, ranked by function, source line or stack. */
#pragma once

#include "query/sites.h"
#include "summary/metric.h"
#include "summary/profile.h"

typedef enum { HF_BY_FUNCTION, HF_BY_LINE, HF_BY_STACK } hf_by;

#define HF_BY_NAMES "function", "line", "stack"

typedef struct {
    hf_tally self;  /* What it allocated itself. */
    hf_tally total; /* With its callees, and once per stack however often it recurs there. */
    /* Its heaviest stack, one in which it allocates itself if there is any, and its innermost frame in that. */
    const hf_site *site; /* NULL unless the ranking is by stack. */
    const hf_site_frame *frame;

    /* Private. */
    double heaviest;
    size_t last_stack;
} hf_top_row;

typedef struct {
    hf_metric metric;
    hf_by by;
    bool by_total;        /* Rank by `total`, not by `self`. */
    const char *function; /* NULL, or only the rows of this function. */
    const char *search;   /* NULL, or only those of functions with this in their name, in either case. */
} hf_top_options;

typedef struct {
    const hf_top_row *const *rows; /* All of them, the largest first. */
    size_t count;
    hf_tally total;
    double unnamed_share;
} hf_top;

/* The query owns the rows. */
hf_status hf_top_rank(hf_top *out, hf_query *query, hf_sites *sites, const hf_profile *profile, hf_top_options options,
                      hf_error *error);

/* "parse", "parse parse.c:12" or "main;parse", to release with g_free. */
char *hf_top_row_name(const hf_top_row *row, hf_by by);
