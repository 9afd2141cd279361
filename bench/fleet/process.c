/* What a simulated process allocates, keeps and frees. It is the same for the same options, however pushes fare. */
#include "fleet.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "summary/lifetime.h"
#include "summary/size_class.h"

enum { SAMPLE_BYTES = 512 << 10, HEAP_SAMPLES = 512, KEPT_ONE_IN = 8, VARIED_ONE_IN = 4, SAMPLES_PER_100_SITES = 135 };

typedef struct {
    uint32_t stack, size_bytes; /* No size: the place is empty. */
    uint64_t birth_ns;
} sample;

struct fleet_process {
    fleet *fleet;
    int place, service;
    uint64_t random, sequence;
    int64_t birth_ms, end_ms, death_ms;
    fleet_code *code;
    uint8_t id[HF_INSTANCE_ID_BYTES];
    char name[HF_MAX_LABEL_VALUE_BYTES], host[24], zone[16];
    /* A bit for each stack that it has defined. NULL in the first processes, which stand for old ones that defined
     * theirs long ago: each defines only what none of them has. */
    uint8_t *defined;
    sample heap[HEAP_SAMPLES];
    double live_bytes;
};

/* A push in the making, whose rows name stacks by rank at first. */
typedef struct {
    hf_push push;
    GArray *stacks;
    hf_profile changed, touched; /* As sets: live rows, and stacks. */
    hf_sketch_sum sizes, large_sizes;
    double live_bytes;
} draft;

static uint64_t draw(fleet_process *p) { return fleet_mix(p->random += UINT64_C(0x9e3779b97f4a7c15)); }
static double draw_share(fleet_process *p) { return ((double)(draw(p) >> 11) + 0.5) * 0x1p-53; }

static uint32_t draw_stack(fleet_process *p) {
    const double share = draw_share(p);
    uint32_t low = 0;
    for (uint32_t count = (uint32_t)p->fleet->options.stacks; count > 1; count -= count / 2)
        low += p->fleet->chances[low + count / 2 - 1] < share ? count / 2 : 0;
    return low;
}

static double draw_count(fleet_process *p, double mean) {
    if (mean > 8) return fmax(rint(mean + sqrt(6 * mean) * (draw_share(p) - draw_share(p))), 0);
    const double none = exp(-mean);
    int count = 0;
    for (double product = draw_share(p); product > none; count++) product *= draw_share(p);
    return count;
}

/* From 16 bytes to 64 KiB. Most stacks have one size; the others have any within a size class. */
static uint32_t draw_size(fleet_process *p, uint32_t stack) {
    const uint64_t kind = fleet_mix(stack + 1), base = UINT64_C(16) << kind % 12;
    const uint64_t usual = (base + (kind >> 8) % base) / 8 * 8;
    if ((kind >> 32) % VARIED_ONE_IN) return (uint32_t)usual;
    const unsigned size_class = hf_size_class_of(usual);
    const uint64_t least = hf_size_class_min(size_class);
    return (uint32_t)(least + draw(p) % (hf_size_class_max(size_class) - least + 1));
}

static hf_tally weigh(uint32_t size_bytes) {
    hf_tally tally = hf_tally_of_sample(size_bytes, SAMPLE_BYTES);
    const uint32_t slack_bytes = (size_bytes + 23) / 16 * 16 - 8 - size_bytes; /* As glibc rounds. */
    tally.usable_bytes = tally.bytes + rint(slack_bytes * tally.objects);
    return tally;
}

static fleet_code *code_of(fleet *f, int release) {
    g_mutex_lock(&f->lock);
    fleet_code *code = g_hash_table_lookup(f->releases, GINT_TO_POINTER(release));
    if (!code) g_hash_table_insert(f->releases, GINT_TO_POINTER(release), code = fleet_code_new(&f->options, release));
    g_mutex_unlock(&f->lock);
    return code;
}

static void start(fleet_process *p, int64_t birth_ms) {
    const fleet_options *o = &p->fleet->options;
    p->birth_ms = p->end_ms = birth_ms;
    p->sequence = 0;
    p->death_ms = o->lifetime_ms ? birth_ms - (int64_t)((double)o->lifetime_ms * log(draw_share(p))) : INT64_MAX;
    const int64_t release = o->release_ms ? (birth_ms - o->start_ms) / o->release_ms : 0;
    if (o->release_ms) /* A release reaches the places in turn, within a twentieth of its life. */
        p->death_ms = MIN(p->death_ms,
                          o->start_ms + (release + 1) * o->release_ms + o->release_ms / 20 * p->place / o->instances);
    p->code = code_of(p->fleet, (int)release + 1 + (p->place >= (1 - o->canary) * o->instances));
    const uint64_t id[] = {draw(p), draw(p)};
    memcpy(p->id, id, sizeof id);
    memset(p->heap, 0, sizeof p->heap);
}

void fleet_init(fleet *f, const fleet_options *o) {
    *f = (fleet){*o, g_new(double, (size_t)o->stacks), g_new(fleet_process *, (size_t)o->instances),
                 .releases = g_hash_table_new_full(NULL, NULL, NULL, fleet_code_free)};
    g_mutex_init(&f->lock);
    double sum = 0;
    for (int i = 0; i < o->stacks; i++) f->chances[i] = sum += 1.0 / (i + 1);
    for (int i = 0; i < o->stacks; i++) f->chances[i] /= sum;
    for (int i = 0; i < o->instances; i++) {
        fleet_process *p = f->processes[i] = g_new0(fleet_process, 1);
        p->fleet = f;
        p->place = i;
        p->service = i % o->services;
        p->random = fleet_mix(fleet_mix((uint64_t)o->seed << 32 | g_str_hash(o->service)) + (uint64_t)i);
        g_strlcpy(p->name, o->service, sizeof p->name);
        if (o->services > 1) snprintf(p->name, sizeof p->name, "%s-%d", o->service, p->service);
        snprintf(p->host, sizeof p->host, "host-%d", i);
        snprintf(p->zone, sizeof p->zone, "zone-%d", i / o->services % 4);
        if (i < o->new_share * o->instances) p->defined = g_malloc0((size_t)o->stacks / 8 + 1);
        start(p, o->start_ms + o->interval_ms * i / o->instances);
    }
}

void fleet_fini(fleet *f) {
    for (int i = 0; i < f->options.instances; i++) {
        g_free(f->processes[i]->defined);
        g_free(f->processes[i]);
    }
    g_free(f->processes);
    g_free(f->chances);
    g_hash_table_unref(f->releases);
    g_mutex_clear(&f->lock);
}

int64_t fleet_process_due_ms(const fleet_process *p) {
    const fleet_options *o = &p->fleet->options;
    if (p->end_ms >= o->end_ms) return INT64_MAX;
    const int64_t folded = MIN(o->fold_ms, MIN(o->fold_until_ms, p->death_ms) - p->end_ms) / o->interval_ms;
    return p->end_ms + MAX(folded, 1) * o->interval_ms;
}

static void free_block(draft *d, uint32_t stack, const hf_tally *tally, double count, uint64_t lifetime_ns) {
    hf_tally_add_weighted(hf_profile_at(&d->push.freed, stack, hf_lifetime_class_of(lifetime_ns)), tally, count);
    hf_profile_at(&d->touched, stack, 0);
}

/* One of the blocks may stay, in the place of an older one. */
static void allocate(fleet_process *p, draft *d, uint32_t stack, double count, bool keeps) {
    const uint32_t size_bytes = draw_size(p, stack);
    const hf_tally tally = weigh(size_bytes);
    hf_tally_add_weighted(hf_profile_at(&d->push.allocated, stack, hf_size_class_of(size_bytes)), &tally, count);
    const hf_sketch_list size = {&(hf_sketch_item){size_bytes, (uint64_t)(count * tally.bytes), 0}, 1, 0};
    hf_sketch_sum_add(&d->sizes, &size);
    if (size_bytes >= HF_LARGE_OBJECT_BYTES) hf_sketch_sum_add(&d->large_sizes, &size);
    if (count > keeps) free_block(d, stack, &tally, count - keeps, UINT64_C(500) << fleet_mix(~stack) % 22);
    if (!keeps) return;
    sample *place = &p->heap[draw(p) % HEAP_SAMPLES];
    if (place->size_bytes) {
        const hf_tally old = weigh(place->size_bytes);
        free_block(d, place->stack, &old, 1, d->push.end_age_ns - place->birth_ns);
        hf_profile_at(&d->changed, place->stack, hf_size_class_of(place->size_bytes));
        d->live_bytes -= old.bytes;
    }
    *place = (sample){stack, size_bytes, d->push.end_age_ns - draw(p) % (d->push.end_age_ns - d->push.start_age_ns)};
    hf_profile_at(&d->changed, stack, hf_size_class_of(size_bytes));
    hf_profile_at(&d->touched, stack, 0);
    d->live_bytes += tally.bytes;
}

static void run(fleet_process *p, draft *d, int64_t intervals) {
    const fleet *f = p->fleet;
    if (intervals > 1) {
        const double samples = (double)(intervals * f->options.sites) * SAMPLES_PER_100_SITES / 100;
        for (int i = 0; i < f->options.stacks; i++) {
            const double count = draw_count(p, samples * (f->chances[i] - (i ? f->chances[i - 1] : 0)));
            if (count > 0) allocate(p, d, (uint32_t)i, count, false);
        }
        for (int i = 0; i < HEAP_SAMPLES; i++) allocate(p, d, draw_stack(p), 1, true);
    }
    while (d->touched.count < (size_t)f->options.sites) allocate(p, d, draw_stack(p), 1, !(draw(p) % KEPT_ONE_IN));
}

static void list_live(const fleet_process *p, draft *d) {
    hf_profile *live = &d->push.live;
    hf_profile_clear(live);
    for (const hf_row *row = d->changed.rows; row && row < d->changed.rows + d->changed.count; row++)
        hf_profile_at(live, p->code->stacks[row->stack].key, row->size_class);
    for (const sample *s = p->heap; s < p->heap + HEAP_SAMPLES; s++) {
        const unsigned size_class = hf_size_class_of(s->size_bytes);
        if (!s->size_bytes || !(d->push.complete || hf_profile_peek(&d->changed, s->stack, size_class))) continue;
        hf_tally tally = weigh(s->size_bytes);
        tally.birth_byte_s = tally.bytes * (double)s->birth_ns / HF_NS_PER_S;
        hf_tally_add(hf_profile_at(live, p->code->stacks[s->stack].key, size_class), &tally);
        hf_profile_at(&d->touched, s->stack, 0);
    }
}

static atomic_bool *acknowledged(const fleet_process *p, uint64_t rank) {
    return &p->code->acknowledged[(size_t)p->service * (size_t)p->fleet->options.stacks + rank];
}

static void list_stacks(const fleet_process *p, draft *d) {
    g_array_set_size(d->stacks, 0);
    for (size_t i = 0; i < d->touched.count; i++) {
        const uint64_t rank = d->touched.rows[i].stack;
        const bool is_defined = p->defined ? p->defined[rank / 8] >> rank % 8 & 1 : *acknowledged(p, rank);
        if (d->push.complete || !is_defined) g_array_append_val(d->stacks, p->code->stacks[rank]);
    }
    d->push.stacks = (const hf_stack *)d->stacks->data;
    d->push.stack_count = d->stacks->len;
}

static void name_by_key(hf_profile *rows, const fleet_code *code) {
    hf_profile named = {0};
    hf_profile_reserve(&named, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        *hf_profile_at(&named, code->stacks[rows->rows[i].stack].key, rows->rows[i].size_class) = rows->rows[i].tally;
    hf_profile_fini(rows);
    *rows = named;
}

static void identify(hf_identity *out, const fleet_process *p) {
    *out = (hf_identity){.service = p->name,
                         .version = p->code->version,
                         .allocator = "glibc",
                         .warning = "",
                         .labels = {{"exe", "shop"}, {"host", p->host}, {"zone", p->zone}},
                         .label_count = 3,
                         .sample_bytes = SAMPLE_BYTES,
                         .start_unix_ns = p->birth_ms * HF_NS_PER_MS,
                         .push_interval_ns = (uint64_t)(p->fleet->options.interval_ms * HF_NS_PER_MS),
                         .pid = 1000};
    memcpy(out->instance_id, p->id, sizeof p->id);
}

/* No reading is taken on the dot. */
static uint64_t age_ns(const fleet_process *p, int64_t time_ms) {
    const uint64_t age_ms = (uint64_t)(time_ms - p->birth_ms);
    return age_ms * HF_NS_PER_MS + fleet_mix(age_ms) % HF_NS_PER_MS;
}

hf_push *fleet_process_advance(fleet_process *p) {
    const int64_t end_ms = fleet_process_due_ms(p), intervals = (end_ms - p->end_ms) / p->fleet->options.interval_ms;
    draft *d = g_new0(draft, 1);
    hf_push *push = &d->push;
    identify(&push->identity, p);
    push->first_sequence = p->sequence + 1;
    push->last_sequence = p->sequence += (uint64_t)intervals;
    push->start_age_ns = age_ns(p, p->end_ms);
    push->end_age_ns = age_ns(p, end_ms);
    push->final = end_ms >= p->death_ms;
    p->end_ms = end_ms;
    d->stacks = g_array_new(false, false, sizeof(hf_stack));
    d->live_bytes = p->live_bytes;
    hf_profile *const tables[] = {&push->allocated, &push->freed, &d->touched};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) hf_profile_reserve(tables[i], (size_t)p->fleet->options.sites);
    run(p, d, intervals);
    list_live(p, d);
    list_stacks(p, d);
    name_by_key(&push->allocated, p->code);
    name_by_key(&push->freed, p->code);
    push->sizes = hf_sketch_sum_cut(&d->sizes, HF_SKETCH_COUNTERS);
    push->large_sizes = hf_sketch_sum_cut(&d->large_sizes, HF_SKETCH_COUNTERS);
    push->work[push->work_count++] = (hf_work){"requests", (uint64_t)intervals * (950 + draw(p) % 100)};
    push->gauges.rss_anonymous_bytes = (uint64_t)(1.2 * d->live_bytes);
    push->gauges.rss_bytes = push->gauges.rss_anonymous_bytes + (30 << 20);
    return push;
}

void fleet_process_complete(fleet_process *p, hf_push *push) {
    push->complete = true;
    list_live(p, (draft *)push);
    list_stacks(p, (draft *)push);
}

static void draft_free(draft *d) {
    hf_profile *const tables[] = {&d->push.allocated, &d->push.live, &d->push.freed, &d->changed, &d->touched};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) hf_profile_fini(tables[i]);
    hf_sketch_sum_fini(&d->sizes);
    hf_sketch_sum_fini(&d->large_sizes);
    free(d->push.sizes.items);
    free(d->push.large_sizes.items);
    g_array_unref(d->stacks);
    g_free(d);
}

void fleet_process_acknowledge(fleet_process *p, hf_push *push) {
    draft *d = (draft *)push;
    fleet *f = p->fleet;
    for (size_t i = 0; i < d->touched.count; i++) {
        const uint64_t rank = d->touched.rows[i].stack;
        if (p->defined)
            p->defined[rank / 8] |= (uint8_t)(1 << rank % 8);
        else if (!*acknowledged(p, rank))
            *acknowledged(p, rank) = true;
    }
    const double live_bytes = push->final ? 0 : d->live_bytes;
    f->pushes++;
    f->started += push->first_sequence == 1;
    f->allocated_bytes += (uint64_t)hf_profile_total(&push->allocated).bytes;
    f->live_bytes += (int64_t)(live_bytes - p->live_bytes);
    p->live_bytes = live_bytes;
    if (push->final) {
        g_free(p->defined);
        p->defined = g_malloc0((size_t)f->options.stacks / 8 + 1);
        start(p, p->end_ms);
    }
    draft_free(d);
}
