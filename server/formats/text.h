/* An input, line by line, for formats in which every line matters. */
#pragma once

#include "formats/reader.h"

enum { HF_MAX_TEXT_LINE_BYTES = 16 << 20 };

typedef struct {
    /* Without its ending (LF, CRLF or CR), a byte-order mark or trailing blanks; NULL after the last. The reader may
     * write in it. */
    char *line;
    uint64_t number;   /* From 1. */
    bool lacks_ending; /* It is the last, and the file may have been cut in it. */

    /* Private. */
    hf_input *input;
    size_t at;
    GString *buffer;
    bool is_after_cr;
} hf_text;

/* Starts at the piece in hand, with no line yet. */
void hf_text_init(hf_text *text, hf_input *input);
void hf_text_fini(hf_text *text);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hf_text, hf_text_fini)

/* Moves to the next line that is not blank. Fails as the input does, at a NUL, and at a line that is too long. */
hf_status hf_text_next(hf_text *text, hf_error *error);

/* Sets "line N: ..." and yields HF_ERR_MALFORMED. `error`'s own message may be an argument. */
#define hf_text_fail(text, error, ...) (hf_text_explain((text), (error), __VA_ARGS__), HF_ERR_MALFORMED)
void hf_text_explain(const hf_text *text, hf_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For `recognizes`: the first line of the piece in hand that starts with `prefix`, in any letter case and after any
 * blanks or byte-order mark, or NULL. The piece ends with a NUL. */
const char *hf_input_find_line(const hf_input *input, const char *prefix);
