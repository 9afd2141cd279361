/* Private to the symbols module: a name table's file. It is the header, the rows, the frames and the texts, in the
 * writer's byte order. Tables outlive the files that they were made from, so a later format must still read this one.
 */
#pragma once

#include "symbols/inspect.h"

#define HF_NAME_TABLE_MAGIC UINT64_C(0x3173656d616e6668) /* "hfnames1" */

typedef struct {
    uint64_t magic, detail, row_count, frame_count, text_bytes;
    hf_code_layout layout;
} hf_name_table_header;

/* In order of address. A row holds until the next. Frames count from 1, and 0 is none. */
typedef struct __attribute__((packed, aligned(4))) {
    uint64_t address;
    uint32_t frame;
} hf_name_table_row;

typedef struct {
    uint32_t function, file; /* Offsets into the texts, each of which ends with NUL. */
    uint32_t line;
    uint32_t caller; /* The frame into which this one was inlined. */
} hf_name_table_frame;
