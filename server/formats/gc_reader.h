/* The logs of garbage collectors, as whole files. Of a log that has grown, only what the server lacks is sent. */
#pragma once

#include "formats/reader.h"

extern const hf_reader hf_reader_sgen, hf_reader_openj9;
