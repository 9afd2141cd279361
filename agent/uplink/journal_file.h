/* A journal's file. Whenever the uplink is killed, it holds either the journal before a save or the one after. */
#pragma once

#include "uplink/journal.h"

/* The start of the file. At `offset` lies the journal's image, and then its body. */
typedef struct {
    uint64_t magic, offset, image_bytes, body_bytes, body_checksum;
} hf_journal_header;

/* Open from a load until the save that follows it. All zeros is a closed file. */
typedef struct {
    bool is_open;
    int fd;
    uint64_t disk_bytes;
    hf_journal_header header;
} hf_journal_file;

/* Opens the closed `file`, unless it fails. The body is left out if its push ends at `answered_sequence`.
 * HF_ERR_NOT_FOUND: there is no file. HF_ERR_MALFORMED: it is damaged. HF_ERR_IO: it cannot be read just now. */
hf_status hf_journal_load(hf_journal **out, hf_journal_file *file, const char *path, uint64_t answered_sequence,
                          hf_error *error);
/* Writes into `file` if that is open, or replaces `path` by way of `draft_path`. Closes `file`. HF_ERR_IO: the saved
 * journal is as it was. */
hf_status hf_journal_save(const hf_journal *journal, hf_journal_file *file, const char *path, const char *draft_path,
                          hf_error *error);
void hf_journal_file_close(hf_journal_file *file);
