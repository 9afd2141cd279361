/* The interpreted files of heaptrack, in format versions 0 to 3. */
#pragma once

#include "formats/reader.h"

extern const hf_reader hf_reader_heaptrack;
