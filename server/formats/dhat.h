/* The JSON of Valgrind's DHAT and of dhat-rs. */
#pragma once

#include "formats/reader.h"

extern const hf_reader hf_reader_dhat;
