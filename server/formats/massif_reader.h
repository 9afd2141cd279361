/* The output of Valgrind's Massif, and of tools that write its format. */
#pragma once

#include "formats/reader.h"

extern const hf_reader hf_reader_massif;
