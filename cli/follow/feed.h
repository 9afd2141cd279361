/* One followed log on its way to the server, each record once. Nothing is kept on disk: see formats/gc_slot.h. */
#pragma once

#include "cli/client.h"
#include "formats/gc_record.h"

/* Records that the server is not known to have, at 120 bytes each. */
enum { HF_MAX_FEED_RECORDS = 500000 };

/* One thread may add to it while another delivers. */
typedef struct hf_feed hf_feed;

/* With `is_new`, it is known not to be a log that the server has, however alike they are. */
hf_feed *hf_feed_new(const hf_identity *identity, bool is_new);
void hf_feed_free(hf_feed *feed);

/* `bad_lines` came since the record before. */
void hf_feed_add(hf_feed *feed, const hf_gc_record *record, uint64_t digest, uint64_t bad_lines);
bool hf_feed_is_full(hf_feed *feed);
/* Drops the oldest tenth. They keep their numbers, so the server counts them as missing. */
void hf_feed_shed(hf_feed *feed);
/* Says that what the log held has been read, so that from here on records come as they happen. */
void hf_feed_catch_up(hf_feed *feed);

/* Whether it has records of which the server may not know. */
bool hf_feed_has_news(hf_feed *feed);
/* Whether it has such records, and it is not too early to deliver them. */
bool hf_feed_is_ready(hf_feed *feed);
/* Sends what the server lacks. After any failure it can be called again. */
hf_status hf_feed_deliver(hf_feed *feed, hf_client *client, hf_error *error);

/* Asks what the server has of an instance, and changes nothing. */
hf_status hf_feed_ask(hf_ack *out, hf_client *client, const hf_identity *identity, hf_error *error);
