/* A journal's file. Whenever the uplink is killed, it holds either the journal before a save or the one after. */
#pragma once

#include "uplink/journal.h"

/* The start of the file. At `offset` lies the journal's image, and then its body. */
typedef struct {
    uint64_t magic, offset, image_bytes, body_bytes, body_checksum;
} hf_journal_header;

/* All zeros is a closed file. */
typedef struct {
    bool is_open, can_stay;
    int fd;
    uint64_t largest_bytes; /* The most room that it is known to have needed. */
    hf_journal_header header;
} hf_journal_file;

/* Opens `file` if need be, and closes it on failure. The body is left out if its push ends at `answered_sequence`.
 * HF_ERR_NOT_FOUND: there is no file. HF_ERR_MALFORMED: it is damaged. HF_ERR_IO: it cannot be read just now. */
hf_status hf_journal_load(hf_journal **out, hf_journal_file *file, const char *path, uint64_t answered_sequence,
                          hf_error *error);
/* Writes into `file` if that is open, or else replaces `path` by way of `draft_path`. It may close `file`.
 * HF_ERR_IO: the saved journal is as it was. */
hf_status hf_journal_save(const hf_journal *journal, hf_journal_file *file, const char *path, const char *draft_path,
                          hf_error *error);
void hf_journal_file_close(hf_journal_file *file);
