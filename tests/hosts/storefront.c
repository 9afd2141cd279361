/* A service with known costs, for comparisons: `storefront [NAME=NUMBER...]`, with the names of `settings`.
 * A request allocates 160 KiB at ten sites, a tenth at each. */
#include <heapfleet.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef REFACTORED
#define render_page draw_page
#define PARSE_LINKAGE static inline __attribute__((always_inline))
#else
#define PARSE_LINKAGE __attribute__((noinline))
#endif

enum { SITES = 10, SITE_BYTES = 16384, SESSION_BYTES = 1 << 16, MOST_SESSIONS = 1 << 16 };
enum { REQUESTS, SEED, SPREAD, NOISY_SPREAD, RENDER_CALLS, RENDER_BYTES, SESSIONS, START_UP_MIB, PAUSES };

static struct {
    const char *name;
    double value;
} settings[] = {
    [REQUESTS] = {"requests", 1000},
    [SEED] = {"seed", 1},
    [SPREAD] = {"spread", 0},             /* Of each site's calls, between seeds. */
    [NOISY_SPREAD] = {"noisy_spread", 0}, /* Instead, for the last site. */
    [RENDER_CALLS] = {"render_calls", 1}, /* As a factor. */
    [RENDER_BYTES] = {"render_bytes", 4096},
    [SESSIONS] = {"sessions", 0}, /* How many of the latest requests keep a session. */
    [START_UP_MIB] = {"start_up_mib", 0},
    [PAUSES] = {"pauses", 0}, /* Of 10 ms each, spread over the requests. */
};

static double calls_per_request[SITES], calls_due[SITES];
static void *sessions[MOST_SESSIONS];

#define ALLOCATE(site, size_bytes)                                                                                     \
    for (calls_due[site] += calls_per_request[site]; calls_due[site] >= 1; calls_due[site]--) free(malloc(size_bytes))
#define SITE(name, site, size_bytes)                                                                                   \
    __attribute__((noinline)) void name(void) { ALLOCATE(site, size_bytes); }

static const size_t BLOCK_BYTES[SITES] = {4096, 2048, 8192, 16384, 8192, 16384, 8192, 16384, 16384, 8192};

SITE(render_page, 0, (size_t)settings[RENDER_BYTES].value)
PARSE_LINKAGE void parse_request(void) { ALLOCATE(1, BLOCK_BYTES[1]); }
SITE(check_stock, 2, BLOCK_BYTES[2])
SITE(price_basket, 3, BLOCK_BYTES[3])
SITE(apply_coupons, 4, BLOCK_BYTES[4])
SITE(quote_shipping, 5, BLOCK_BYTES[5])
SITE(sign_reply, 6, BLOCK_BYTES[6])
SITE(compress_reply, 7, BLOCK_BYTES[7])
SITE(write_log, 8, BLOCK_BYTES[8])
SITE(recommend, 9, BLOCK_BYTES[9])

__attribute__((noinline)) void load_catalog(void) {
    for (int i = 0; i < (int)settings[START_UP_MIB].value; i++) free(malloc(1 << 20));
}

__attribute__((noinline)) void open_session(long request) {
    void **slot = &sessions[request % (long)settings[SESSIONS].value];
    free(*slot);
    *slot = malloc(SESSION_BYTES);
}

__attribute__((noinline)) void serve(long request) {
    parse_request();
    if (settings[SESSIONS].value >= 1) open_session(request);
    check_stock();
    price_basket();
    apply_coupons();
    quote_shipping();
    recommend();
    render_page();
    sign_reply();
    compress_reply();
    write_log();
    hf_add_work("request", 1);
}

static int read_setting(const char *argument) {
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const size_t length = strlen(settings[i].name);
        if (strncmp(argument, settings[i].name, length) != 0 || argument[length] != '=') continue;
        settings[i].value = strtod(argument + length + 1, NULL);
        return i == SESSIONS && settings[i].value > MOST_SESSIONS;
    }
    return 1;
}

static void draw_costs(void) {
    /* Neighbouring seeds would start drand48 with related numbers. */
    srand48((long)((unsigned long)pow(settings[SEED].value + 1e4, 3.1) * 0x9e3779b97f4a7c15 >> 32));
    for (int site = 0; site < SITES; site++) {
        const double radius = sqrt(-2 * log(1 - drand48())), normal = radius * cos(2 * M_PI * drand48());
        const double spread = fmax(settings[SPREAD].value, site == SITES - 1 ? settings[NOISY_SPREAD].value : 0);
        calls_per_request[site] = (double)SITE_BYTES / (double)BLOCK_BYTES[site] * exp(spread * normal);
    }
    calls_per_request[0] *= settings[RENDER_CALLS].value;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (!read_setting(argv[i])) continue;
        fprintf(stderr, "storefront: bad setting %s\n", argv[i]);
        return 2;
    }
    draw_costs();
    load_catalog();
    const long requests = (long)settings[REQUESTS].value, pauses = (long)settings[PAUSES].value;
    for (long request = 0, paused = 0; request < requests; request++) {
        serve(request);
        for (; paused < (request + 1) * pauses / requests; paused++) usleep(10000);
    }
    return 0;
}
