/* Private to the http module: a thread that removes the supplied names which no stored stack has a use for. */
#pragma once

#include "naming/library.h"
#include "store/store.h"

typedef struct hf_janitor hf_janitor;

/* Files stay for `keep_ms` in any case, since a build's names may come long before it runs. NULL if that is zero. */
hf_janitor *hf_janitor_start(hf_store *store, hf_library *library, int64_t keep_ms);
void hf_janitor_stop(hf_janitor *janitor); /* Takes NULL. */
