/* The heap profiles in text that came before pprof's protocol buffers: those of gperftools, Go and Java's heapz. */
#pragma once

#include "formats/heap_text.h"

extern const hf_reader hf_reader_legacy;

/* Private: reads Java's kind, from its header on. */
hf_status hf_legacy_read_java(hf_heap_text *file, hf_error *error);
