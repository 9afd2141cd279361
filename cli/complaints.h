/* Bad lines of an imported file, on stderr. */
#pragma once

#include "formats/reader.h"

typedef struct {
    hf_complaints complaints;
    const char *name;
} hf_file_complaints;

/* What messages call the file: its path, or "stdin" for "-". */
const char *hf_input_name(const char *path);
/* The first twenty are named with their lines. It must not move. */
void hf_file_complaints_init(hf_file_complaints *out, const char *path);
