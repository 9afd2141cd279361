/* Names for an import's raw addresses, from binaries on this machine. Only the command does this, never a server. */
#pragma once

#include "formats/reader.h"

/* A module's file is used if it has the profile's build id. Lacking one, it must be the very file that was mapped and
 * unchanged since `profile` was written, or be among `binaries`, and every address must fit its code. `binaries` ends
 * with NULL. Warns, under `name`, of a file that is there and is not used. */
void hf_import_name_addresses(hf_reading *reading, FILE *profile, const char *name, char *const *binaries);
