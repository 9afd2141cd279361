/* Private to the module: the strings, functions, locations and mappings of a pprof file that is being written. Messages
 * that follow one another merge, so the file is written as many small Profiles, and never held as a tree. */
#pragma once

#include <pprof.pb-c.h>

#include "query/sites.h"

typedef struct hf_pprof_tables hf_pprof_tables;

/* Everything is appended to `out`. Texts and frames that it is given must outlive it. */
hf_pprof_tables *hf_pprof_tables_new(GString *out);
/* Writes the mappings, and frees the tables. */
void hf_pprof_tables_end(hf_pprof_tables *tables);

void hf_pprof_tables_put(hf_pprof_tables *tables, const Pprof__Profile *part);
int64_t hf_pprof_tables_text(hf_pprof_tables *tables, const char *text);
/* Replaces the uint64_t in `out_ids` with the site's locations. */
void hf_pprof_tables_locate(GArray *out_ids, hf_pprof_tables *tables, const hf_site *site);
