/* Private to the module: the messages between servers, and their subjects. A letter is a heading and perhaps a body. */
#pragma once

#include <glib.h>

#include "cluster/cluster.h"

/* What a server can lend. It is behind in the partitions that it holds but that are not fresh. */
typedef struct {
    hf_partitions held, fresh, holed; /* In the last, some of the log expired unread. */
    int64_t complete_ms;              /* The earliest of those that are behind; zero if that is not known. */
    int64_t lost_from_ms, lost_to_ms; /* Around all holes. */
} hf_offer;

typedef enum {
    HF_LETTER_OPEN, /* Take a snapshot for this loan. Answered by an offer, or not at all. */
    HF_LETTER_OFFER,
    HF_LETTER_ASK,   /* Its body is a question. It may be repeated, and is answered by one of the next three. */
    HF_LETTER_PIECE, /* Of the answer, which is compressed; or of the error's text, if `status` is not zero. */
    HF_LETTER_WORKING,
    HF_LETTER_GONE, /* There is no such loan. */
    HF_LETTER_CLOSE,
} hf_letter_kind;

typedef union {
    struct {
        uint64_t kind, sender, loan;
        uint64_t serial;          /* A loan's questions count from 1. */
        hf_partitions partitions; /* Those that are wanted. */
        uint64_t offset, total_bytes, status;
        int64_t wait_ms, lasts_ms; /* For catching up, and until the loan is given up. */
        hf_offer offer;
    };
    uint64_t words[16];
} hf_letter;

typedef struct {
    char text[256];
} hf_subject;

/* All are under NAME.read.VERSION, so servers that would misread each other do not hear each other. */
hf_subject hf_subject_named(const hf_cluster *cluster, const char *last_token);
hf_subject hf_subject_of_server(const hf_cluster *cluster, uint64_t server);
/* A token for each bit of the number, so that one wildcard takes `count` partitions: a power of two that divides it. */
hf_subject hf_subject_of_partitions(const hf_cluster *cluster, unsigned first, unsigned count);

size_t hf_letter_max_body_bytes(const hf_cluster *cluster);
/* `reply_to` and `body` may be NULL. A letter may be lost, so whoever waits for its answer also covers failure here. */
void hf_letter_send(const hf_cluster *cluster, const char *subject, const char *reply_to, hf_letter letter,
                    GBytes *body);
/* Returns a copy of the body, or NULL if it is no letter. */
GBytes *hf_letter_read(hf_letter *out, const natsMsg *message);
