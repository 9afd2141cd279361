/* What became of an entry, as a server that replayed it tells the one that logged it. */
#pragma once

#include "cluster/streams.h"
#include "wire/push.h"

typedef struct {
    hf_status status; /* As hf_ingest_done gives it. For a deletion, HF_ERR_NOT_FOUND if the service was unknown. */
    hf_error error;
    hf_ack ack;
    hf_partitions held;                     /* For a deletion: the partitions for which it speaks, and... */
    uint64_t instances[HF_PARTITION_COUNT]; /* ...how many instances each had. */
} hf_outcome;

typedef enum { HF_NEWS_OUTCOME = 'o', HF_NEWS_RECEIPT = 'r', HF_NEWS_NO_HOLDER = 'h' } hf_news;

/* NAME.verdict.ORIGIN.NEWS.TOKEN, where the server that logged an entry hears of it. */
hf_subject hf_outcome_subject(const hf_streams *streams, const char *origin, hf_news news, uint64_t token);

void hf_outcome_send(const hf_streams *streams, const char *origin, uint64_t token, const hf_outcome *outcome);
/* Takes any message. What makes no sense is an HF_ERR_IO. */
hf_outcome hf_outcome_read(natsMsg *message);

/* The message's body as a value of that type, which is the type's default if it is none. Release it. */
GVariant *hf_message_parse(natsMsg *message, const char *type);
/* Takes over a floating value. */
void hf_message_send(const hf_streams *streams, const char *subject, GVariant *value);
