/* From an address in an ELF file to function, file, line and inlined frames. Nothing here uses the network.
 *
 * Debug information can take gigabytes and seconds to read, and libdw may crash on a damaged file, so a long-lived
 * process goes through symbols/worker.h. One thread per hf_symbols. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/caps.h"
#include "base/status.h"

#define HF_SYSTEM_DEBUG_DIR "/usr/lib/debug"

typedef struct {
    uint8_t bytes[HF_MAX_BUILD_ID_BYTES];
    size_t size_bytes; /* Zero when the file has none. */
} hf_build_id;

/* Reads only the file's headers. HF_ERR_MALFORMED: not an ELF file. */
hf_status hf_build_id_read(hf_build_id *out, int fd);
bool hf_build_id_equal(const hf_build_id *a, const hf_build_id *b);

typedef struct {
    char text[2 * HF_MAX_BUILD_ID_BYTES + 1];
} hf_build_id_text;

/* In lower-case hexadecimal. */
hf_build_id_text hf_build_id_format(const uint8_t *bytes, size_t size_bytes);
/* Where a directory like HF_SYSTEM_DEBUG_DIR has the file with that build id, which is not empty. Free with g_free. */
char *hf_debug_file_path(const char *directory, const char *build_id);

/* Both texts are valid UTF-8 within HF_MAX_SYMBOL_BYTES. An unknown file is empty, and an unknown line zero. */
typedef struct {
    const char *function, *file;
    uint32_t line;
} hf_source_frame;

typedef struct {
    int fd;                        /* Of the executable or library. The caller has checked that it is the right one. */
    const char *path;              /* Where it was loaded from, for .gnu_debuglink. With NULL, no link is followed. */
    const char *const *debug_dirs; /* Laid out like HF_SYSTEM_DEBUG_DIR. Ends with NULL; may be NULL. */
    bool skip_dwarf;               /* Function names from the symbol tables alone, which is always cheap. */
} hf_symbols_source;

typedef struct hf_symbols hf_symbols;

/* Also opens the separate debug file, if one has the same build id or, lacking any, the right checksum. Keeps nothing
 * of `source`. HF_ERR_MALFORMED: not an ELF file. */
hf_status hf_symbols_open(hf_symbols **out, const hf_symbols_source *source, hf_error *error);
void hf_symbols_free(hf_symbols *symbols);

/* The frames of the call that returns to `return_address`, an address as the ELF file numbers them. The innermost
 * inlined frame comes first and the real function last. Returns how many: none where no function is known to lie.
 * The texts last as long as `symbols`. */
size_t hf_symbols_lookup(hf_symbols *symbols, uint64_t return_address, hf_source_frame frames[HF_MAX_INLINE_DEPTH]);

/* Visits the frames of every byte of code, as hf_symbols_lookup would give them for the address after it. Frames hold
 * until the next higher address that is visited. Addresses come once each, in no order; equal texts are one pointer.
 * False if the debug information is damaged. */
typedef void (*hf_frames_fn)(void *context, uint64_t address, const hf_source_frame *frames, size_t count);
bool hf_symbols_each(hf_symbols *symbols, hf_frames_fn visit, void *context);
