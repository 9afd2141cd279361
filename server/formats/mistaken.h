/* Files that people bring by mistake. */
#pragma once

#include <stdbool.h>

#include "formats/input.h"

/* What the first piece shows the file to be, such as "a CPU profile of gperftools", or NULL. */
const char *hf_mistaken_for(const hf_input *input);
/* As PowerShell's `>` writes text. Only Mono's log is read so. */
bool hf_is_utf16(const hf_input *input);
