/* What an ELF file can tell, judged by its headers. It maps the file, so it is for short-lived processes. */
#pragma once

#include "symbols/symbols.h"

/* From the poorest to the best. The values are stored. */
typedef enum { HF_DETAIL_EXPORTS, HF_DETAIL_FUNCTIONS, HF_DETAIL_LINES } hf_detail;

#define HF_DETAIL_NAMES "exports", "functions", "lines"

enum { HF_MAX_CODE_SEGMENTS = 8 };

/* Where the code lies in the executable or library as it is run. Unused segments have no size. */
typedef struct {
    uint64_t is_inferred; /* From a separate debug file, which does not keep the offsets. */
    struct {
        uint64_t offset, size_bytes, address;
    } segments[HF_MAX_CODE_SEGMENTS];
} hf_code_layout;

typedef struct {
    hf_build_id build_id;
    bool is_supplement; /* It has no code, but debug information that dwz took out of other files. */
    hf_detail detail, detail_without_dwarf;
    const char *why_no_lines; /* NULL, or a constant: why its debug information cannot be read, and what to do. */
    hf_build_id supplement;   /* That its debug information needs; else empty. */
    uint64_t unpacked_bytes;  /* Of its compressed sections, which libdw holds in memory all at once. */
    hf_code_layout layout;
} hf_elf_summary;

/* HF_ERR_MISMATCH: it is no ELF file, has no build id, or is neither a program, a library nor debug information.
 * HF_ERR_MALFORMED: it is cut short or damaged. The message calls the file "it". */
hf_status hf_elf_inspect(hf_elf_summary *out, int fd, hf_error *error);

/* The paths of the supplement and the debug file that hf_symbols_open would read with it. Free with g_strfreev. */
GStrv hf_elf_companions(const hf_symbols_source *source);
