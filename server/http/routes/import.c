/* The file is on the disk by now, and this runs on a thread for uploads. Paths in the file are only ever text here. */
#include "http/exchange.h"

#include <errno.h>

#include "base/clock.h"
#include "formats/import.h"
#include "formats/parts.h"

enum { BUSY_MS = 30000, BUSY_PAUSE_MS = 50, NAMED_LINES = 20 };

static hf_status check_running(void *server, uint64_t read_bytes, hf_error *error) {
    (void)read_bytes;
    return ((hf_server *)server)->stopping ? hf_fail(error, HF_ERR_FULL, "the server is stopping") : HF_OK;
}

/* With one part in the writer's queue at a time, agents wait for one at most. A backlog passes, and a full disk does
 * not. */
static hf_status send_part(hf_ack *out, void *context, const hf_push *part, hf_error *error) {
    hf_server *server = context;
    const hf_ingest_health *health = hf_ingest_peek_health(server->ingest);
    for (const int64_t deadline_ns = hf_clock_mono_ns() + BUSY_MS * HF_NS_PER_MS;;) {
        hf_status status = check_running(server, 0, error);
        if (status) return status;
        const bool had_backlog = health->queued_bytes;
        status = hf_intake_write(out, &server->intake, part, error);
        if (status != HF_ERR_FULL || hf_clock_mono_ns() > deadline_ns || !(had_backlog || health->queued_bytes))
            return status;
        g_usleep(BUSY_PAUSE_MS * 1000UL);
    }
}

static void note_line(void *skipped, uint64_t line, const char *why) {
    if (json_array_size(skipped) < NAMED_LINES)
        json_array_append_new(skipped, json_pack("{sI so}", "line", (json_int_t)line, "why", hf_json_text(why)));
}

static hf_status read_options(hf_import_options *out, hf_request *request, char *labels, hf_error *error) {
    const char *service = hf_param_required(request, "service"),
               *version = hf_param_text(request, "version", "unknown");
    const char *format = hf_param_text(request, "format", NULL), *metric = hf_param_text(request, "metric", NULL);
    const int64_t time_ms = hf_param_time_ms(request, "time");
    hf_status status = hf_params_status(request, error);
    if (!status) status = hf_import_identify(&out->identity, service, version, labels, error);
    if (!status && format) status = hf_import_find_reader(&out->reader, format, error);
    if (!status && metric) status = hf_import_set_metric(out, metric, error);
    if (!status && time_ms != HF_TIME_DEFAULT) status = hf_import_set_time(out, time_ms, error);
    return status ? HF_ERR_MALFORMED : HF_OK;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    g_autofree char *labels = g_strdup(hf_param_text(request, "labels", ""));
    hf_import_options options = {
        .watcher = {check_running, request->server}, .send = send_part, .send_context = request->server};
    hf_status status = read_options(&options, request, labels, error);
    if (status) return status;
    FILE *file = fopen(request->file->path, "rbe");
    if (!file) return hf_fail(error, HF_ERR_IO, "cannot read the upload: %s", g_strerror(errno));
    json_auto_t *skipped = json_array();
    hf_import import;
    hf_error why;
    bool is_duplicate;
    status = hf_import_read(&import, file, &options, &(hf_complaints){note_line, .context = skipped}, &why);
    fclose(file);
    if (!status) status = hf_reading_send(&is_duplicate, &import.reading, send_part, request->server, &why);
    if (!status) {
        out->json = hf_import_describe(&import, is_duplicate);
        json_object_set(out->json, "skipped", skipped);
    }
    hf_import_fini(&import);
    if (status == HF_ERR_NOT_FOUND) status = HF_ERR_MALFORMED;
    return status ? hf_fail(error, status, "the file was not imported: %s", why.message) : HF_OK;
}

const hf_route hf_route_import = {
    "/api/v1/import",    HF_NAMES("service", "version", "labels", "time", "format", "metric"),
    .answer = answer,    .without_store = true,
    .unpacks = true,     .max_file_bytes = (uint64_t)HF_MAX_INPUT_GIB << 30,
    .role = HF_ROLE_PUSH};
