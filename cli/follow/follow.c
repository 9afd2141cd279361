#include "cli/follow/follow.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "cli/complaints.h"
#include "cli/follow/source.h"
#include "formats/import.h"

enum { TICK_US = 20000, MAX_SOURCES = 256, LAST_ROUNDS = 3 };

typedef struct {
    hf_client *client;
    GPtrArray *sources;
    int64_t interval_ns, delivered_ns;
    bool is_failing;
} follower;

static atomic_bool must_stop;

static void on_signal(int number) {
    (void)number;
    must_stop = true;
}

static void note_outcome(follower *f, hf_status status, const hf_error *error) {
    if (status && !f->is_failing) hf_say("warning: %s; collections are kept and sent later", error->message);
    if (!status && f->is_failing) hf_say("the server takes collections again");
    f->is_failing = status;
}

/* A log that has filled its memory, or whose pipe has ended, does not wait for the interval. */
static void deliver(follower *f, bool is_due) {
    for (guint i = 0; i < f->sources->len; i++) {
        hf_source *source = f->sources->pdata[i];
        for (hf_feed *feed, *done = NULL; (feed = hf_source_peek_news(source)) && feed != done; done = feed) {
            const bool is_urgent = !f->is_failing && (hf_feed_is_full(feed) || hf_source_has_ended(source));
            if (!hf_feed_is_ready(feed) || !(is_due || is_urgent)) break;
            hf_error error;
            const hf_status status = hf_feed_deliver(feed, f->client, &error);
            note_outcome(f, status, &error);
            f->delivered_ns = hf_clock_mono_ns();
            if (status) return;
        }
    }
}

static bool is_finished(const follower *f) {
    for (guint i = 0; i < f->sources->len; i++)
        if (!hf_source_has_ended(f->sources->pdata[i]) || hf_source_peek_news(f->sources->pdata[i])) return false;
    return true;
}

/* A wrong token or URL is refused at once. A server that is only away is waited for. */
static hf_status greet(follower *f, hf_identity identity, hf_error *error) {
    hf_ack ack;
    hf_import_derive_id(&identity, "no log");
    const hf_status status = hf_feed_ask(&ack, f->client, &identity, error);
    if (status && status != HF_ERR_IO && status != HF_ERR_FULL) return status;
    note_outcome(f, status, error);
    return HF_OK;
}

static int finish(follower *f) {
    bool has_failed = false;
    for (guint i = 0; i < f->sources->len; i++) {
        hf_source_stop(f->sources->pdata[i]);
        has_failed |= hf_source_has_failed(f->sources->pdata[i]);
    }
    for (int round = 0; round < LAST_ROUNDS && !is_finished(f) && !(round && f->is_failing); round++) deliver(f, true);
    if (!is_finished(f)) return hf_refuse("the server lacks the last collections; following the log again sends them");
    return has_failed ? HF_EXIT_ERROR : 0;
}

int hf_follow(hf_client *client, const hf_identity *identity, char *const *paths, int64_t interval_ns) {
    if (g_strv_length((char **)paths) > MAX_SOURCES) return hf_refuse("--follow takes at most %d files", MAX_SOURCES);
    hf_identity own = *identity;
    own.lacks = HF_LACKS_ALL;
    own.push_interval_ns = (uint64_t)interval_ns;
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)hf_source_free);
    follower f = {client, sources, interval_ns, .delivered_ns = 0};
    hf_error error;
    for (; *paths; paths++) {
        hf_source *source;
        if (hf_source_start(&source, &own, *paths, &error))
            return hf_refuse("%s: %s", hf_input_name(*paths), error.message);
        g_ptr_array_add(sources, source);
    }
    if (greet(&f, own, &error)) return hf_refuse("%s", error.message);

    /* A second signal ends the command at once. */
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    for (; !must_stop && !is_finished(&f); g_usleep(TICK_US))
        deliver(&f, !f.delivered_ns || hf_clock_mono_ns() - f.delivered_ns >= interval_ns);
    return finish(&f);
}
