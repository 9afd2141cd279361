/* Each service's share of the queue of pushes. Thread safe. */
#pragma once

#include <stddef.h>

#include "base/status.h"

typedef struct hf_shares hf_shares;

hf_shares *hf_shares_new(size_t capacity_bytes);
void hf_shares_free(hf_shares *shares);

/* A service that has a push waiting may hold no more than it leaves free, so a busy one always leaves room for the
 * next. HF_ERR_LIMIT: the service has its share. HF_ERR_FULL: the queue is full. */
hf_status hf_shares_take(hf_shares *shares, const char *service, size_t size_bytes, hf_error *error);
void hf_shares_return(hf_shares *shares, const char *service, size_t size_bytes);
