#include "cluster/streams.h"

#include <inttypes.h>
#include <yajl/yajl_tree.h>

#include "base/clock.h"

enum { API_MS = 1000, APPEND_MS = 2000, READ_MS = 500, PAUSE_MS = 100, OPEN_MS = 30000, USUAL_REPLICAS = 3 };
/* A build runs for much longer than the log keeps its pushes. */
static const int64_t KEEP_NAMES_NS = HF_NS_PER_S * 90 * 24 * 3600;

hf_subject hf_streams_subject(const hf_streams *streams, const char *kind, unsigned number) {
    hf_subject subject;
    g_snprintf(subject.text, sizeof subject.text, "%s.%s.%u", streams->name, kind, number);
    return subject;
}

static hf_subject name_of(const hf_streams *streams, unsigned stream) {
    hf_subject name;
    if (stream == HF_NAMES_STREAM)
        g_snprintf(name.text, sizeof name.text, "%s-names", streams->name);
    else
        g_snprintf(name.text, sizeof name.text, "%s-%u", streams->name, stream);
    return name;
}

static natsStatus create(jsStreamInfo **out, jsErrCode *out_code, hf_streams *streams, unsigned stream, int replicas) {
    const hf_subject name = name_of(streams, stream), log = hf_streams_subject(streams, "log", stream),
                     tail = hf_streams_subject(streams, "tail", stream);
    const bool has_names = stream == HF_NAMES_STREAM;
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = name.text;
    config.Subjects = (const char *[]){log.text};
    config.SubjectsLen = 1;
    config.Replicas = replicas;
    config.MaxAge = has_names ? MAX(KEEP_NAMES_NS, streams->keep_ns) : streams->keep_ns;
    if (!has_names && streams->max_bytes) config.MaxBytes = (int64_t)(streams->max_bytes / HF_PUSH_STREAMS);
    config.RePublish = &(jsRePublish){.Source = log.text, .Destination = tail.text};
    return js_AddStream(out, streams->context, &config, NULL, out_code);
}

/* As when there are no leaders yet, or another server is making the stream. */
static bool will_pass(natsStatus status, jsErrCode code) {
    return (!code && status != NATS_ERR) || code == JSClusterNotAvailErr || code == JSStreamNameExistErr ||
           code == JSStreamNotFoundErr || code == JSClusterNoPeersErr || code == JSInsufficientResourcesErr;
}

hf_status hf_streams_inspect(hf_stream_extent *out, hf_streams *streams, unsigned stream, hf_error *error) {
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&info, streams->context, name_of(streams, stream).text, NULL, &code);
    if (status == NATS_NOT_FOUND)
        status = create(&info, &code, streams, stream, streams->replicas ? streams->replicas : USUAL_REPLICAS);
    if (status && code == JSStreamReplicasNotSupportedErr && !streams->replicas)
        status = create(&info, &code, streams, stream, 1);
    if (status == NATS_NO_RESPONDERS)
        return hf_fail(error, HF_ERR_IO, "NATS has no JetStream; start it with --jetstream");
    if (status) {
        const char *why = code ? nats_GetLastError(NULL) : natsStatus_GetText(status);
        g_autoptr(GRegex) source = g_regex_new("^\\(\\S+\\): ", G_REGEX_RAW, 0, NULL);
        g_autofree char *words = g_regex_replace_literal(source, why ? why : "", -1, 0, "", 0, NULL);
        return hf_fail(error, will_pass(status, code) ? HF_ERR_FULL : HF_ERR_IO,
                       "NATS cannot provide the stream %s: %s", name_of(streams, stream).text, words);
    }
    const jsStreamConfig *config = info->Config;
    const bool is_ours = config->RePublish && config->SubjectsLen == 1 &&
                         g_str_equal(config->Subjects[0], hf_streams_subject(streams, "log", stream).text);
    *out = (hf_stream_extent){info->State.FirstSeq, info->State.LastSeq};
    jsStreamInfo_Destroy(info);
    if (is_ours) return HF_OK;
    return hf_fail(error, HF_ERR_IO, "the stream %s is not one that heapfleet made; give another --nats-name",
                   name_of(streams, stream).text);
}

typedef struct {
    hf_streams *streams;
    GThread *thread;
    unsigned stream;
    hf_status status;
    hf_error error;
} opening;

static gpointer open_stream(gpointer context) {
    opening *o = context;
    for (const int64_t deadline_ns = hf_clock_mono_ns() + OPEN_MS * HF_NS_PER_MS;; g_usleep(PAUSE_MS * 1000UL)) {
        o->status = hf_streams_inspect(&(hf_stream_extent){0}, o->streams, o->stream, &o->error);
        if (o->status != HF_ERR_FULL || hf_clock_mono_ns() > deadline_ns) return NULL;
    }
}

hf_status hf_streams_open(hf_streams *out, natsConnection *connection, const hf_cluster_options *options,
                          hf_error *error) {
    *out = (hf_streams){connection,
                        NULL,
                        g_strdup(options->name),
                        g_uuid_string_random(),
                        options->replicas,
                        options->keep_ns,
                        .max_bytes = options->max_bytes,
                        .opened_ms = hf_clock_unix_ms()};
    jsOptions settings;
    jsOptions_Init(&settings);
    settings.Wait = API_MS;
    if (natsConnection_JetStream(&out->context, connection, &settings))
        return hf_fail(error, HF_ERR_IO, "cannot start libnats's JetStream client");
    /* All at once, since each holds an election. */
    opening openings[HF_STREAM_COUNT];
    for (unsigned stream = 0; stream < HF_STREAM_COUNT; stream++) {
        openings[stream] = (opening){out, .stream = stream};
        openings[stream].thread = g_thread_new("opener", open_stream, &openings[stream]);
    }
    hf_status status = HF_OK;
    for (const opening *o = openings; o < openings + HF_STREAM_COUNT; o++) {
        g_thread_join(o->thread);
        if (o->status && !status) status = hf_fail(error, HF_ERR_IO, "%s", o->error.message);
    }
    return status;
}

void hf_streams_close(hf_streams *streams) {
    jsCtx_Destroy(streams->context);
    g_free(streams->name);
    g_free(streams->origin);
}

/* libnats would keep the message until it has reconnected, long after its sender was told that it failed. */
static bool is_connected(const hf_streams *streams) {
    return natsConnection_Status(streams->connection) == NATS_CONN_STATUS_CONNECTED;
}

bool hf_streams_send(hf_streams *streams, unsigned stream, GBytes *entry, const char *reply) {
    return is_connected(streams) &&
           !natsConnection_PublishRequest(streams->connection, hf_streams_subject(streams, "log", stream).text, reply,
                                          g_bytes_get_data(entry, NULL), (int)g_bytes_get_size(entry));
}

static yajl_val parse(natsMsg *answer) {
    return natsMsg_GetDataLength(answer) ? yajl_tree_parse(natsMsg_GetData(answer), NULL, 0) : NULL;
}

/* `inner` may be NULL. */
static const char *text_at(yajl_val json, const char *outer, const char *inner) {
    yajl_val found = yajl_tree_get(json, (const char *[]){outer, inner, NULL}, yajl_t_any);
    return YAJL_IS_NUMBER(found) ? YAJL_GET_NUMBER(found) : YAJL_GET_STRING(found);
}

static uint64_t number_in(const char *text) { return text ? g_ascii_strtoull(text, NULL, 10) : 0; }

uint64_t hf_streams_read_receipt(natsMsg *receipt, hf_error *error) {
    yajl_val json = parse(receipt);
    const char *why = text_at(json, "error", "description");
    const uint64_t sequence = why ? 0 : number_in(text_at(json, "seq", NULL));
    if (!sequence)
        hf_error_set(error, "the cluster's log cannot be written now: %s", why ? why : "its stream has no leader");
    yajl_tree_free(json);
    return sequence;
}

hf_status hf_streams_append(uint64_t *out_sequence, hf_streams *streams, unsigned stream, GBytes *entry,
                            int64_t patience_ms, hf_error *error) {
    const int64_t deadline_ns = hf_clock_mono_ns() + patience_ms * HF_NS_PER_MS;
    for (;; g_usleep(PAUSE_MS * 1000UL)) {
        natsMsg *receipt = NULL;
        hf_error_set(error, "the cluster's log cannot be written now: NATS does not answer");
        if (is_connected(streams))
            natsConnection_Request(&receipt, streams->connection, hf_streams_subject(streams, "log", stream).text,
                                   g_bytes_get_data(entry, NULL), (int)g_bytes_get_size(entry), APPEND_MS);
        *out_sequence = receipt ? hf_streams_read_receipt(receipt, error) : 0;
        natsMsg_Destroy(receipt);
        if (*out_sequence) return HF_OK;
        if (streams->is_stopping || hf_clock_mono_ns() > deadline_ns) return HF_ERR_FULL;
    }
}

typedef struct {
    char subject[128], body[32];
} question;

static question question_for(const hf_streams *streams, unsigned stream, uint64_t sequence) {
    question made;
    g_snprintf(made.subject, sizeof made.subject, "$JS.API.STREAM.MSG.GET.%s", name_of(streams, stream).text);
    g_snprintf(made.body, sizeof made.body, "{\"seq\":%" PRIu64 "}", sequence);
    return made;
}

void hf_streams_ask(hf_streams *streams, unsigned stream, uint64_t sequence, const char *reply) {
    const question asked = question_for(streams, stream, sequence);
    if (is_connected(streams))
        natsConnection_PublishRequestString(streams->connection, asked.subject, reply, asked.body);
}

uint64_t hf_streams_read_answer(GBytes **out, natsMsg *answer) {
    yajl_val json = parse(answer);
    const char *data = text_at(json, "message", "data");
    const uint64_t sequence = number_in(text_at(json, "message", "seq"));
    size_t size_bytes;
    uint8_t *entry = g_base64_decode(data ? data : "", &size_bytes);
    *out = g_bytes_new_take(entry, size_bytes);
    yajl_tree_free(json);
    return sequence;
}

uint64_t hf_streams_sequence_in(natsMsg *message) {
    const char *text;
    return natsMsgHeader_Get(message, "Nats-Sequence", &text) ? 0 : number_in(text);
}

hf_status hf_streams_read(GBytes **out, hf_streams *streams, unsigned stream, uint64_t sequence, hf_error *error) {
    const question asked = question_for(streams, stream, sequence);
    natsMsg *answer = NULL;
    natsConnection_RequestString(&answer, streams->connection, asked.subject, asked.body, READ_MS);
    g_autoptr(GBytes) entry = NULL;
    const bool is_there = answer && hf_streams_read_answer(&entry, answer) == sequence;
    if (is_there) *out = g_steal_pointer(&entry);
    natsMsg_Destroy(answer);
    if (is_there) return HF_OK;
    hf_stream_extent extent;
    if (!streams->is_stopping && !hf_streams_inspect(&extent, streams, stream, error) && extent.first > sequence)
        return hf_fail(error, HF_ERR_NOT_FOUND, "it has expired from the log");
    return hf_fail(error, HF_ERR_FULL, "the cluster's log cannot be read now");
}
