/* The fleet simulator's options, and its report. */
#include "fleet.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"

static const char SUMMARY[] = "Simulates a fleet, and prints as JSON the totals of all that was acknowledged.\n"
                              "Pushes that lie in the past go as fast as they can. Times are in seconds.";

static int64_t to_ms(double seconds) { return (int64_t)(seconds * 1000); }

static void report(const fleet *f) {
    printf("{\"from_ms\": %" PRId64 ", \"to_ms\": %" PRId64 ", \"pushes\": %" PRIu64 ", \"resent\": %" PRIu64
           ", \"instances\": %" PRIu64 ", \"body_bytes\": %" PRIu64 ", \"alloc_bytes\": %" PRIu64
           ", \"live_bytes\": %" PRId64 ", \"flooded_ms\": %" PRId64 ", \"ended_ms\": %" PRId64 "}\n",
           f->options.start_ms, f->options.end_ms + f->options.interval_ms, f->pushes, f->resent, f->started,
           f->body_bytes, f->allocated_bytes, f->live_bytes, f->flooded_ms, hf_clock_unix_ms());
}

int main(int argc, char **argv) {
    fleet_options o = {.services = 1, .instances = 100, .stacks = 20000, .sites = 200, .seed = 1};
    fleet_link link = {.connections = 64, .patience_s = 60};
    double duration_s = 60, interval_s = 10, start_s = 0, lifetime_s = 0, release_s = 0, fold_s = 0, recent_s = 0;
    double lag_s = 0;
    gboolean floods = false;
    g_autofree char *url = NULL, *token = NULL, *directory = NULL, *service = NULL;
    const GOptionEntry entries[] = {
        {"server", 0, 0, G_OPTION_ARG_STRING, &url, "Push to this server", "URL"},
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &directory, "Or fill this data directory, with no server on it", "DIR"},
        {"token", 0, 0, G_OPTION_ARG_STRING, &token, "The push token", "TEXT"},
        {"connections", 0, 0, G_OPTION_ARG_INT, &link.connections, "Pushes in flight (64)", "N"},
        {"patience", 0, 0, G_OPTION_ARG_INT, &link.patience_s, "How long to resend a push before failing (60)", "S"},
        {"flood", 0, 0, G_OPTION_ARG_NONE, &floods, "Encode all pushes first, then send them flat out", NULL},
        {"service", 0, 0, G_OPTION_ARG_STRING, &service, "Its name (shop); several are NAME-0, NAME-1, ...", "NAME"},
        {"services", 0, 0, G_OPTION_ARG_INT, &o.services, "Among which the instances are divided (1)", "N"},
        {"instances", 0, 0, G_OPTION_ARG_INT, &o.instances, "Running at any time (100)", "N"},
        {"stacks", 0, 0, G_OPTION_ARG_INT, &o.stacks, "In each release (20000)", "N"},
        {"sites", 0, 0, G_OPTION_ARG_INT, &o.sites, "That change in each push (200), up to half the stacks", "N"},
        {"duration", 0, 0, G_OPTION_ARG_DOUBLE, &duration_s, "How long the fleet runs (60)", "S"},
        {"start", 0, 0, G_OPTION_ARG_DOUBLE, &start_s, "When it starts, in Unix time (so that it ends now)", "S"},
        {"lag", 0, 0, G_OPTION_ARG_DOUBLE, &lag_s, "Send each push this late, to replay the past at its pace (0)", "S"},
        {"interval", 0, 0, G_OPTION_ARG_DOUBLE, &interval_s, "Between pushes (10)", "S"},
        {"lifetime", 0, 0, G_OPTION_ARG_DOUBLE, &lifetime_s, "The mean time until a process restarts (never)", "S"},
        {"release-every", 0, 0, G_OPTION_ARG_DOUBLE, &release_s, "Between releases v1, v2, ... (never)", "S"},
        {"canary", 0, 0, G_OPTION_ARG_DOUBLE, &o.canary, "The share of instances that run the next release (0)", "X"},
        {"new", 0, 0, G_OPTION_ARG_DOUBLE, &o.new_share, "The share that begins by defining its stacks (0)", "X"},
        {"fold", 0, 0, G_OPTION_ARG_DOUBLE, &fold_s, "Fold pushes into ones this long, for quick history", "S"},
        {"recent", 0, 0, G_OPTION_ARG_DOUBLE, &recent_s, "But not those of the run's last S seconds (0)", "S"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &o.seed, "Decides the instances' ids and all that they do (1)", "N"},
        {0}};
    g_autoptr(GOptionContext) parser = g_option_context_new(NULL);
    g_autoptr(GError) failure = NULL;
    g_option_context_set_summary(parser, SUMMARY);
    g_option_context_add_main_entries(parser, entries, NULL);
    if (!g_option_context_parse(parser, &argc, &argv, &failure) || argc > 1 || !url == !directory ||
        MIN(MIN(o.services, o.instances), MIN(o.sites, link.connections)) < 1 || o.sites > o.stacks / 2 ||
        to_ms(interval_s) < 1 || duration_s < interval_s) {
        fprintf(stderr, "simulate: %s; see --help\n",
                failure ? failure->message : "give either --server or --data, and numbers within their bounds");
        return 2;
    }
    o.service = service ? service : "shop";
    o.interval_ms = to_ms(interval_s);
    o.start_ms = start_s ? to_ms(start_s) : hf_clock_unix_ms() - to_ms(duration_s) - o.interval_ms;
    o.end_ms = o.start_ms + to_ms(duration_s);
    o.lifetime_ms = to_ms(lifetime_s);
    o.release_ms = to_ms(release_s);
    o.fold_ms = to_ms(fold_s);
    o.fold_until_ms = o.end_ms - to_ms(recent_s);
    link.lag_ms = to_ms(lag_s);
    link.url = url;
    link.token = token;

    fleet f;
    hf_error error;
    fleet_init(&f, &o);
    const hf_status status =
        url ? (floods ? fleet_flood : fleet_send)(&f, &link, &error) : fleet_fill(&f, directory, &error);
    report(&f);
    if (status) fprintf(stderr, "simulate: %s\n", error.message);
    fleet_fini(&f);
    return status != HF_OK;
}
