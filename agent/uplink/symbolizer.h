/* Names the modules' wanted places, in one short-lived child process at a time, without ever waiting for it. */
#pragma once

#include "symbols/worker.h"
#include "uplink/modules.h"

/* All zeros is an idle symbolizer. */
typedef struct {
    hf_symbol_worker *worker; /* NULL when idle. */
    hf_module *module;
    GPtrArray *places;
} hf_symbolizer;

void hf_symbolizer_fini(hf_symbolizer *symbolizer);

/* Takes what the child has found and, once it has ended, starts on the next module. True if places got their names. A
 * place always does in the end, if need be an empty one. */
bool hf_symbolizer_step(hf_symbolizer *symbolizer, hf_modules *modules);
