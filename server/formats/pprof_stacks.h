/* From a pprof sample's location ids and labels to a stack of the reading. */
#pragma once

#include "formats/pprof_file.h"
#include "formats/sites.h"

/* Sets the record's stack and size. HF_ERR_MALFORMED: the sample refers to something that the file lacks. */
hf_status hf_pprof_place_sample(hf_record *out, hf_reading *reading, hf_pprof_file *file, const Pprof__Sample *sample,
                                hf_error *error);
