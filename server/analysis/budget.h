/* What a team allows: its own thresholds, changes that it has accepted, and absolute limits. */
#pragma once

#include "analysis/catalog.h"
#include "analysis/measure.h"

enum { HF_MAX_BUDGET_RULES = 1000, HF_MAX_LIMIT_MATCHES = 20000 };

typedef enum { HF_RULE_THRESHOLD, HF_RULE_ACCEPT, HF_RULE_LIMIT, HF_RULE_KIND_COUNT } hf_rule_kind;

typedef struct {
    char *function; /* A name, a pattern with `*` and `?`, or HF_TOTAL_NAME. */
    GPatternSpec *pattern;
    unsigned measures;
    double value; /* The smallest effect, the largest accepted growth, or the largest value. */
    char *per;    /* NULL, or the unit in which a limit was stated. */
} hf_rule;

typedef struct {
    GArray *rules[HF_RULE_KIND_COUNT]; /* hf_rule */
} hf_budget;

void hf_budget_init(hf_budget *budget);
void hf_budget_fini(hf_budget *budget);
/* Copies the text. */
void hf_budget_add(hf_budget *budget, hf_rule_kind kind, const char *function, unsigned measures, double value,
                   const char *per);

/* No pattern matches the total but its own name. */
bool hf_rule_names(const hf_rule *rule, const hf_catalog *catalog, uint32_t function);
/* The last rule of that kind that holds for the row, or NULL. */
const hf_rule *hf_budget_find(const hf_budget *budget, hf_rule_kind kind, const hf_catalog *catalog, uint32_t function,
                              hf_measure measure);
