/* Private to backups: their container. Tar would need each size in advance, and the database's shows only at its end.
 *
 *     "heapfleet backup 1\n", then one zstd frame with a checksum, of:
 *         the time, in decimal Unix milliseconds
 *         for each file: its path in the data directory, its bytes in any number of pieces, and an empty piece
 *         an empty piece
 *
 * Each of these is a piece: a length in four bytes, little-endian, and that many bytes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "store/copy.h"

#define HF_ARCHIVE_PREFIX "heapfleet backup "

enum { HF_ARCHIVE_VERSION = 1, HF_ARCHIVE_PIECE_BYTES = 1 << 16 };

typedef struct hf_archive_writer hf_archive_writer;

/* The rest fail as `sink` does. */
hf_archive_writer *hf_archive_writer_new(hf_sink_fn sink, void *context);
hf_status hf_archive_begin(hf_archive_writer *writer, hf_error *error);
/* An hf_sink_fn that also takes an empty piece. None is longer than HF_ARCHIVE_PIECE_BYTES. */
hf_status hf_archive_put(void *writer, const void *data, size_t size_bytes, hf_error *error);
hf_status hf_archive_finish(hf_archive_writer *writer, hf_error *error);
void hf_archive_writer_free(hf_archive_writer *writer);

typedef struct hf_archive_reader hf_archive_reader;

/* `name` is what errors call the file. It and `file` must outlive the reader.
 * HF_ERR_MALFORMED: it is no backup or, below, is cut or damaged. HF_ERR_MISMATCH: it is of a later version. */
hf_status hf_archive_reader_new(hf_archive_reader **out, FILE *file, const char *name, hf_error *error);
/* Lends the next piece, with a NUL after it, until the next call. */
hf_status hf_archive_take(const GString **out, hf_archive_reader *reader, hf_error *error);
/* Nothing that was taken is known to be sound until this has passed. */
hf_status hf_archive_check_end(hf_archive_reader *reader, hf_error *error);
/* Yields HF_ERR_MALFORMED. */
hf_status hf_archive_damaged(const hf_archive_reader *reader, const char *why, hf_error *error);
void hf_archive_reader_free(hf_archive_reader *reader);
