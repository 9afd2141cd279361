/* The hosts' executables and libraries: held open, since a path can come to mean another file, and shared between
 * ledgers together with the names found in them. Not thread safe. */
#pragma once

#include <glib.h>

#include "ledger/reader.h"

typedef struct {
    hf_location wire;
    uint64_t key; /* From hf_location_key; zero while the names are being looked up. */
} hf_place;

enum { HF_RECENT_PLACE_BITS = 8 };

typedef struct {
    char *path;       /* As the host saw it. */
    char *shown_path; /* The same in valid UTF-8. */
    uint8_t build_id[HF_MAX_BUILD_ID_BYTES];
    size_t build_id_bytes;
    int fd;              /* -1 if no file is known to be this module. Its addresses then go without names. */
    unsigned users;      /* Raised by hf_modules_hold, and lowered by whoever holds it. */
    bool skip_dwarf;     /* Its debug information has proved too large or too damaged. */
    GHashTable *places;  /* From a pointer to an address, to its hf_place. */
    GPtrArray *wanted;   /* The places that wait for a look-up to start. */
    GStringChunk *texts; /* The places' names. */
    size_t unnamed;      /* The places that are wanted or being looked up. */
    size_t cached_bytes;
    hf_place *recent[1 << HF_RECENT_PLACE_BITS]; /* By a hash of the address. Stacks share most of their frames. */
} hf_module;

typedef struct hf_modules hf_modules;

hf_modules *hf_modules_new(void);
void hf_modules_free(hf_modules *modules);

/* Finds or opens the file that the reader's host loaded as `loaded`. NULL stands for code outside any module. */
hf_module *hf_modules_hold(hf_modules *modules, const hf_ledger_module *loaded, const hf_ledger_reader *reader);

/* The place of a return address. One that is new joins `wanted`. It lasts until hf_modules_trim. */
const hf_place *hf_module_place(hf_module *module, uint64_t address);
/* Completes a wanted place, with a copy of `frames`. */
void hf_module_name_place(hf_module *module, hf_place *place, const hf_frame *frames, size_t count);

/* A module that has wanted places, or NULL. */
hf_module *hf_modules_find_wanting(hf_modules *modules);

/* Closes the modules that have had no user for a while, and forgets all names if they take more than a few MiB. No
 * look-up may be under way. */
void hf_modules_trim(hf_modules *modules, int64_t now_ns);
