/* Files that people bring by mistake. */
#pragma once

#include "formats/input.h"

/* What the first piece shows the file to be, such as "a CPU profile of gperftools", or NULL. */
const char *hf_mistaken_for(const hf_input *input);
