/* Turns an uploaded file into a name table, in a process of its own: the server itself never parses one. The server has
 * threads, so the child is this same program, started anew. */
#pragma once

#include <stdatomic.h>

#include "symbols/inspect.h"
#include "symbols/worker.h"

/* A program that runs a server hands a command line that starts with this to hf_indexer_main. */
#define HF_INDEXER_ARGUMENT "--index-symbols"

typedef struct {
    hf_build_id build_id;
    bool is_supplement; /* It has no table of its own. */
    hf_detail detail;
    hf_build_id missing_supplement; /* Empty, or what it would take to give lines. */
    hf_error note;                  /* Empty, or why else its debug information went unused. */
} hf_indexed;

typedef struct {
    const char *supplements; /* A directory laid out like HF_SYSTEM_DEBUG_DIR. */
    hf_worker_limits limits;
    atomic_bool stopping; /* Ends the children. */
} hf_indexer;

/* Waits for the child. Fails as hf_elf_inspect and hf_name_table_write do, and with HF_ERR_LIMIT at a limit. */
hf_status hf_indexer_run(hf_indexed *out, const hf_indexer *indexer, int file_fd, int table_fd, hf_error *error);

/* `argv` starts after HF_INDEXER_ARGUMENT. Returns the exit status. */
int hf_indexer_main(int argc, char **argv);
