#include "naming/debuginfod.h"

#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "endpoint/endpoint.h"

enum {
    MAX_REMEMBERED = 10000, /* Builds that wait or were tried lately. Further ones are not asked for until later. */
    SILENCE_S = 90,         /* A server may have to unpack a large package before it answers. */
    TRANSFER_S = 3600,
    MAX_REDIRECTS = 5,
};
static const int64_t RETRY_NS = 600 * HF_NS_PER_S;

struct hf_debuginfod {
    hf_library *library;
    GArray *servers;     /* Of hf_endpoint. */
    GAsyncQueue *wanted; /* Of build ids; the empty one stands for "stop". */
    GThread *thread;
    GHashTable *settled; /* The thread's own: URLs whose file was read, and would give the same again. */
    GMutex lock;
    GHashTable *tried; /* Build ids, all forgotten at once. */
    int64_t forget_ns;
};

typedef struct {
    hf_library *library;
    hf_spool file;
    hf_status status;
    hf_error *error;
} download;

static size_t take_bytes(const char *data, size_t one, size_t size_bytes, void *context) {
    (void)one;
    download *into = context;
    into->status = into->file.size_bytes + size_bytes > HF_MAX_SYMBOL_FILE_BYTES
                       ? hf_fail(into->error, HF_ERR_LIMIT, "it is larger than an upload may be")
                       : hf_spool_write(&into->file, data, size_bytes, into->error);
    return into->status ? 0 : size_bytes;
}

static int is_stopping(download *into, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
    (void)a, (void)b, (void)c, (void)d;
    return hf_library_is_stopping(into->library);
}

static hf_status transfer(download *into, const hf_endpoint *server, const char *url) {
    CURL *curl = hf_endpoint_handle_new(server);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TRANSFER_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, into);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, into);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    const CURLcode result = curl_easy_perform(curl);
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_cleanup(curl);
    if (into->status || result == CURLE_OK) return into->status;
    if (code == 404) return HF_ERR_NOT_FOUND;
    if (code >= 400) return hf_fail(into->error, HF_ERR_IO, "it answered HTTP %ld", code);
    return hf_fail(into->error, HF_ERR_IO, "%s", curl_easy_strerror(result));
}

/* `kind` is the protocol's: "debuginfo" or "executable". Asks each server in turn. */
static bool fetch(hf_debuginfod *debuginfod, const char *build_id, const char *kind) {
    hf_library *library = debuginfod->library;
    for (guint i = 0; i < debuginfod->servers->len && !hf_library_is_stopping(library); i++) {
        const hf_endpoint *server = &g_array_index(debuginfod->servers, hf_endpoint, i);
        g_autofree char *url = g_strjoin("/", server->url, "buildid", build_id, kind, NULL);
        if (g_hash_table_contains(debuginfod->settled, url)) continue;
        hf_addition added;
        hf_error error;
        download into = {library, .error = &error};
        hf_status status = hf_spool_open(&into.file, hf_library_spool_directory(library), &error);
        if (!status) status = transfer(&into, server, url);
        if (!status) status = hf_library_add(&added, library, &into.file, build_id, &error);
        hf_spool_close(&into.file);
        if (!status || status == HF_ERR_LIMIT || status == HF_ERR_MALFORMED)
            g_hash_table_add(debuginfod->settled, g_steal_pointer(&url));
        if (!status) return true;
        if (status != HF_ERR_NOT_FOUND && !hf_library_is_stopping(library))
            fprintf(stderr, "heapfleet: no %s for %s from %s: %s\n", kind, build_id, server->shown_url, error.message);
    }
    return false;
}

static void fetch_build(hf_debuginfod *debuginfod, const char *build_id) {
    g_autoptr(hf_name_table) known = hf_library_open_table(debuginfod->library, build_id);
    if (known && hf_name_table_detail(known) == HF_DETAIL_LINES) return;
    g_autofree char *supplement = hf_library_awaited_supplement(debuginfod->library, build_id);
    if (!supplement) {
        if (!fetch(debuginfod, build_id, "debuginfo") && !known) fetch(debuginfod, build_id, "executable");
        supplement = hf_library_awaited_supplement(debuginfod->library, build_id);
    }
    if (supplement) fetch(debuginfod, supplement, "debuginfo");
}

static void *run(void *context) {
    hf_debuginfod *debuginfod = context;
    for (;;) {
        g_autofree char *build_id = g_async_queue_pop(debuginfod->wanted);
        if (!*build_id) return NULL;
        fetch_build(debuginfod, build_id);
    }
}

static void clear_server(void *server) { hf_endpoint_fini(server); }

hf_status hf_debuginfod_new(hf_debuginfod **out, const char *const *urls, hf_library *library, hf_error *error) {
    g_autoptr(GArray) servers = g_array_new(FALSE, FALSE, sizeof(hf_endpoint));
    g_array_set_clear_func(servers, clear_server);
    for (; *urls; urls++) {
        hf_endpoint server;
        if (!**urls) continue;
        if (hf_endpoint_init(&server, *urls, NULL))
            return hf_fail(error, HF_ERR_MALFORMED, "the debuginfod server \"%.200s\" is no http or https URL", *urls);
        g_array_append_val(servers, server);
    }
    hf_debuginfod *made = *out = g_new0(hf_debuginfod, 1);
    made->library = library;
    made->servers = g_steal_pointer(&servers);
    made->wanted = g_async_queue_new_full(g_free);
    made->tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    made->settled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&made->lock);
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    made->thread = g_thread_new("debuginfod", run, made);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return HF_OK;
}

void hf_debuginfod_free(hf_debuginfod *debuginfod) {
    if (!debuginfod) return;
    g_async_queue_push_front(debuginfod->wanted, g_strdup(""));
    g_thread_join(debuginfod->thread);
    g_async_queue_unref(debuginfod->wanted);
    g_hash_table_unref(debuginfod->tried);
    g_hash_table_unref(debuginfod->settled);
    g_array_unref(debuginfod->servers);
    g_mutex_clear(&debuginfod->lock);
    g_free(debuginfod);
}

void hf_debuginfod_want(hf_debuginfod *debuginfod, const uint8_t *build_id, size_t size_bytes) {
    const hf_build_id_text id = hf_build_id_format(build_id, size_bytes);
    const int64_t now_ns = hf_clock_mono_ns();
    g_mutex_lock(&debuginfod->lock);
    if (now_ns >= debuginfod->forget_ns && g_async_queue_length(debuginfod->wanted) <= 0) {
        g_hash_table_remove_all(debuginfod->tried);
        debuginfod->forget_ns = now_ns + RETRY_NS;
    }
    if (size_bytes && g_hash_table_size(debuginfod->tried) < MAX_REMEMBERED &&
        !g_hash_table_contains(debuginfod->tried, id.text)) {
        g_hash_table_add(debuginfod->tried, g_strdup(id.text));
        g_async_queue_push(debuginfod->wanted, g_strdup(id.text));
    }
    g_mutex_unlock(&debuginfod->lock);
}
