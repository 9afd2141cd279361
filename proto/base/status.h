/* How every module reports failure: a status for the program, and a sentence for the person. */
#pragma once

typedef enum {
    HF_OK = 0,
    HF_ERR_NOMEM,
    HF_ERR_MALFORMED, /* The input breaks its format's rules. */
    HF_ERR_MISMATCH,  /* The input is well formed, but contradicts what is already known. */
    HF_ERR_NOT_FOUND,
    HF_ERR_LIMIT, /* The input is past a stated limit; trying again will not help. */
    HF_ERR_FULL,  /* A table, queue or disk has no room just now. */
    HF_ERR_IO,
    HF_ERR_QUOTA, /* The input is sound, but its service has used its share; there may be room later. */
} hf_status;

/* The cause of a failure, in words that can be shown to a user as they are. A long message is cut, possibly inside a
 * UTF-8 sequence, and may quote bad input. */
typedef struct {
    char message[512];
} hf_error;

/* Writes the message, unless `error` is NULL. */
void hf_error_set(hf_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the message and yields `status`: `return hf_fail(error, HF_ERR_IO, "cannot open %s", path);`. It is a macro so
 * that static analysis sees the value. */
#define hf_fail(error, status, ...) (hf_error_set((error), __VA_ARGS__), (status))
