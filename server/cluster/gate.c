#include "cluster/gate.h"

#include "cluster/courier.h"
#include "cluster/entry.h"
#include "cluster/holder.h"
#include "cluster/packing.h"
#include "cluster/wishes.h"
#include "ingest/apply.h"
#include "ingest/shares.h"
#include "store/writer.h"
#include "wire/codec.h"

enum { MAX_WAITING_BYTES = 2 * HF_MAX_PUSH_BYTES, MIN_WAITING_BYTES = 4096, SPLITTERS = 4 };
enum { PIECE_PATIENCE_MS = 1000, DELETION_PATIENCE_MS = 8000, TALLY_MS = 5000 };

struct hf_gate {
    hf_streams *streams;
    hf_partitions held;
    hf_store *store;
    hf_bounds bounds;
    hf_shares *shares;
    hf_wishes *wishes;
    hf_courier *courier;
    GThreadPool *splitters;
    _Atomic uint64_t last_token;

    GMutex deleting; /* One at a time. */
    _Atomic uint64_t deletion_token;
    GAsyncQueue *tallies; /* Its outcomes. */
};

typedef struct {
    hf_gate *gate;
    hf_entry entry;
    GBytes *packed; /* Its body. */
    char *service;
    size_t share_bytes;
    uint64_t last_sequence;
    bool is_complete, is_an_agents;
    hf_ingest_done done;
    void *context;
} submission;

/* With no server to say whether a delta fits, an agent's push is safe in the log only if it builds on nothing. Other
 * senders act on what the store has, so they must wait. */
static hf_outcome answer_unheld(const submission *s) {
    hf_outcome outcome = {.ack.result = HF_ACK_NEED_STATE};
    if (s->is_complete) outcome.ack = (hf_ack){HF_ACK_APPLIED, .last_sequence = s->last_sequence};
    if (!s->is_an_agents)
        outcome.status = hf_fail(&outcome.error, HF_ERR_FULL, "no server of the cluster answers for partition %u",
                                 s->entry.partition);
    return outcome;
}

static void on_delivered(void *context, const hf_outcome *given) {
    g_autofree submission *s = context;
    const hf_outcome outcome = given ? *given : answer_unheld(s);
    hf_shares_return(s->gate->shares, s->service, s->share_bytes);
    g_free(s->service);
    s->done(s->context, outcome.status, &outcome.ack, &outcome.error);
}

static void on_straggler(void *context, uint64_t token, const hf_outcome *outcome) {
    hf_gate *gate = context;
    if (outcome->held && token == gate->deletion_token)
        g_async_queue_push(gate->tallies, g_memdup2(outcome, sizeof *outcome));
}

static void send_push(void *job, void *context) {
    submission *s = job;
    hf_gate *gate = context;
    g_autoptr(GBytes) encoded = NULL;
    hf_error error;
    const hf_status status =
        hf_entry_split(&encoded, gate->streams, hf_stream_of(s->entry.partition), &s->entry, PIECE_PATIENCE_MS, &error);
    g_clear_pointer(&s->packed, g_bytes_unref);
    if (status)
        on_delivered(s, &(hf_outcome){status, .error = error});
    else
        hf_courier_send(gate->courier, s->entry.partition, s->entry.token, encoded, on_delivered, s);
}

/* Replay refuses nothing, or two servers of a partition could differ on what they hold. So the limits apply here, by
 * what this server's store has. Where that cannot know the instance, its first push stands for it. */
static hf_status admit(hf_gate *gate, const hf_push *push, unsigned partition, hf_error *error) {
    if (push->first_sequence != 1 && !(push->complete && hf_partitions_have(gate->held, partition))) return HF_OK;
    hf_view *view;
    hf_status status = hf_view_new(&view, gate->store, error);
    if (status) return status;
    hf_instance instance;
    status = hf_view_find_instance(&instance, view, push->identity.instance_id, error);
    if (status == HF_ERR_NOT_FOUND) {
        instance = (hf_instance){.identity = push->identity};
        status = hf_view_find_service(&instance.service, view, push->identity.service, error);
        if (!status) status = hf_view_admit(view, &gate->bounds, &instance, error);
    }
    hf_view_free(view);
    return status;
}

static hf_status take_push(hf_gate *gate, const hf_push *push, const uint8_t *body, size_t size_bytes,
                           hf_ingest_done done, void *context, hf_error *error) {
    const hf_identity *identity = &push->identity;
    const unsigned partition = hf_partition_of(identity->service, identity->instance_id);
    const hf_status refusal = admit(gate, push, partition, error);
    if (refusal || hf_wishes_take(gate->wishes, push)) {
        done(context, refusal, &(hf_ack){.result = HF_ACK_NEED_STATE}, error);
        return HF_OK;
    }
    const size_t share_bytes = MAX(size_bytes, MIN_WAITING_BYTES);
    const hf_status status = hf_shares_take(gate->shares, identity->service, share_bytes, error);
    if (status) return status;
    submission *s = g_new(submission, 1);
    *s = (submission){gate,
                      hf_entry_make(gate->streams, HF_ENTRY_PUSH, ++gate->last_token),
                      hf_packing_pack(body, size_bytes),
                      g_strdup(identity->service),
                      share_bytes,
                      push->last_sequence,
                      push->complete,
                      hf_is_an_agents(push),
                      done,
                      context};
    s->entry.partition = partition;
    s->entry.body = g_bytes_get_data(s->packed, &s->entry.body_bytes);
    if (hf_entry_fits(gate->streams, s->entry.body_bytes))
        send_push(s, gate);
    else
        g_thread_pool_push(gate->splitters, s, NULL);
    return HF_OK;
}

static hf_status submit(void *self, hf_push *push, const uint8_t *body, size_t size_bytes, hf_ingest_done done,
                        void *context, hf_error *error) {
    const hf_status status = take_push(self, push, body, size_bytes, done, context, error);
    hf_push_free(push);
    return status;
}

static hf_status find(hf_standing *out, void *self, const char *service, const uint8_t id[HF_INSTANCE_ID_BYTES],
                      hf_error *error) {
    return hf_holder_find(out, ((hf_gate *)self)->streams, hf_partition_of(service, id), id, error);
}

/* Returns false only if every partition was heard of, and none had the service. */
static bool count_deleted(uint64_t *out, hf_gate *gate) {
    const int64_t deadline_us = g_get_monotonic_time() + TALLY_MS * 1000L;
    hf_partitions heard = 0;
    bool was_known = false;
    for (*out = 0; heard != HF_ALL_PARTITIONS;) {
        g_autofree hf_outcome *tally =
            g_async_queue_timeout_pop(gate->tallies, (guint64)MAX(deadline_us - g_get_monotonic_time(), 0));
        if (!tally) return true;
        for (unsigned partition = 0; partition < HF_PARTITION_COUNT; partition++)
            if (hf_partitions_have(tally->held & ~heard, partition)) *out += tally->instances[partition];
        heard |= tally->held;
        was_known |= !tally->status;
    }
    return was_known;
}

static hf_status log_deletion(hf_gate *gate, const char *name, hf_error *error) {
    hf_entry entry = hf_entry_make(gate->streams, HF_ENTRY_DELETION, ++gate->last_token);
    gate->deletion_token = entry.token;
    entry.name = name;
    for (void *earlier; (earlier = g_async_queue_try_pop(gate->tallies));) g_free(earlier);
    g_autoptr(GBytes) encoded = hf_entry_encode(&entry);
    hf_error why;
    for (unsigned stream = 0; stream < HF_PUSH_STREAMS; stream++)
        if (hf_streams_append(&(uint64_t){0}, gate->streams, stream, encoded, DELETION_PATIENCE_MS, &why))
            return hf_fail(error, HF_ERR_FULL, "the service may be deleted only in part, so try again: %s",
                           why.message);
    return HF_OK;
}

static hf_status delete_service(uint64_t *out_instances, void *self, const char *name, hf_error *error) {
    hf_gate *gate = self;
    bool was_known = false;
    hf_status status = HF_OK;
    if (strlen(name) <= HF_MAX_LABEL_VALUE_BYTES) {
        g_mutex_lock(&gate->deleting);
        status = log_deletion(gate, name, error);
        was_known = !status && count_deleted(out_instances, gate);
        g_mutex_unlock(&gate->deleting);
    }
    return status || was_known ? status : hf_fail(error, HF_ERR_NOT_FOUND, "there is no service \"%.256s\"", name);
}

hf_intake hf_gate_intake(hf_gate *gate) { return (hf_intake){gate, submit, find, delete_service}; }

hf_gate *hf_gate_new(hf_streams *streams, hf_partitions held, hf_store *store, const hf_bounds *bounds) {
    hf_gate *gate = g_new(hf_gate, 1);
    *gate = (hf_gate){streams,
                      held,
                      store,
                      *bounds,
                      hf_shares_new(MAX_WAITING_BYTES),
                      hf_wishes_new(streams),
                      .tallies = g_async_queue_new_full(g_free)};
    g_mutex_init(&gate->deleting);
    gate->splitters = g_thread_pool_new(send_push, gate, SPLITTERS, TRUE, NULL);
    gate->courier = hf_courier_new(streams, on_straggler, gate);
    return gate;
}

void hf_gate_free(hf_gate *gate) {
    g_thread_pool_free(gate->splitters, FALSE, TRUE);
    hf_courier_free(gate->courier);
    hf_wishes_free(gate->wishes);
    hf_shares_free(gate->shares);
    g_async_queue_unref(gate->tallies);
    g_mutex_clear(&gate->deleting);
    g_free(gate);
}
