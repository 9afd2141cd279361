/* What the loader knows of the executable and its libraries. Nothing here takes the loader's locks or allocates. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#include "ledger/layout.h"

/* The name by which the loader knows the module that holds an address: "" for the executable, NULL for none. */
const char *hf_module_name_at(const void *address);

bool hf_in_same_module(const void *a, const void *b);

/* Fills all of `out`. The first is not for the executable. */
void hf_module_describe(hf_ledger_module_entry *out, const struct dl_find_object *module);
void hf_module_describe_executable(hf_ledger_module_entry *out);
