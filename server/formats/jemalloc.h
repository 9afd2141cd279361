/* jemalloc's heap_v2 profiles. */
#pragma once

#include "formats/reader.h"

extern const hf_reader hf_reader_jemalloc;
