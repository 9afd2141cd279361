/* Sending a merged view's errands. Queries read one instance at a time, and a round trip for each would be slow. So
 * when a query is seen to want the same of several, the question also asks it for the instances that come next. */
#include "store/merged.h"

#include "base/hash.h"

enum { MAX_CACHED_BYTES = 32 << 20, MAX_GUESSES = 1024 };
/* So a query fetches at most five times what it reads, however badly it is guessed. */
enum { GUESSES_FOR_EACH_USE = 4 };

typedef struct {
    hf_errand errand;
    int64_t source;
} errand_key;

/* An errand without its instance, and how guessing it has gone. */
typedef struct {
    errand_key key;
    size_t used, unused;
    guint last_index;
} habit;

typedef struct {
    errand_key key;
    GBytes *result;
    habit *guessed_by; /* Until it is used. */
} cached;

/* Where an instance is among those of its selection and its source. */
typedef struct {
    GPtrArray *peers;
    guint index;
} place;

struct hf_merged_cache {
    GHashTable *results, *habits; /* Sets, by their keys. */
    size_t size_bytes;
    GHashTable *places; /* By the instance's address. */
};

static guint hash_key(gconstpointer item) {
    const errand_key *key = item;
    uint64_t hash = (uint64_t)key->source;
    for (size_t i = 0; i < G_N_ELEMENTS(key->errand.words); i++)
        hash = hf_hash_spread(hash + (uint64_t)key->errand.words[i]);
    return (guint)(hash >> 32);
}

static gboolean same_key(gconstpointer left, gconstpointer right) { return !memcmp(left, right, sizeof(errand_key)); }

static void free_cached(void *owned) {
    g_bytes_unref(((cached *)owned)->result);
    g_free(owned);
}

static void free_place(void *owned) {
    g_ptr_array_unref(((place *)owned)->peers);
    g_free(owned);
}

hf_merged_cache *hf_merged_cache_new(void) {
    hf_merged_cache *cache = g_new(hf_merged_cache, 1);
    *cache = (hf_merged_cache){g_hash_table_new_full(hash_key, same_key, free_cached, NULL),
                               g_hash_table_new_full(hash_key, same_key, g_free, NULL), 0,
                               g_hash_table_new_full(NULL, NULL, NULL, free_place)};
    return cache;
}

void hf_merged_cache_free(hf_merged_cache *cache) {
    g_hash_table_unref(cache->results);
    g_hash_table_unref(cache->habits);
    g_hash_table_unref(cache->places);
    g_free(cache);
}

void hf_merged_expect(hf_merged *merged, const hf_instance *const *instances, size_t count) {
    GPtrArray *peers[HF_MAX_SOURCES];
    for (size_t i = 0; i < merged->source_count; i++) peers[i] = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        GPtrArray *own = peers[hf_merged_instance_of(merged, instances[i])->source];
        const place at = {g_ptr_array_ref(own), own->len};
        g_ptr_array_add(own, (void *)instances[i]);
        g_hash_table_insert(merged->cache->places, (void *)instances[i], g_memdup2(&at, sizeof at));
    }
    for (size_t i = 0; i < merged->source_count; i++) g_ptr_array_unref(peers[i]);
}

/* `out_results` points into `out`. */
static hf_status ask(GBytes **out, hf_bytes *out_results, hf_merged *merged, unsigned source, const hf_errand *errands,
                     size_t count, hf_error *error) {
    const hf_source *way = &merged->sources[source].way;
    GByteArray *list = g_byte_array_new();
    for (size_t i = 0; i < count && (!i || list->len + HF_MAX_ERRAND_BYTES <= way->max_question_bytes); i++)
        hf_errand_put(list, &errands[i]);
    g_autoptr(GBytes) question = g_byte_array_free_to_bytes(list);
    const hf_status status = way->ask(out, way->context, question, error);
    if (status) return status;
    *out_results = hf_bytes_peek(*out);
    return hf_merged_define(merged, source, hf_take_blob(out_results), error);
}

hf_status hf_merged_fetch(hf_bytes *out, hf_merged *merged, unsigned source, const hf_errand *errand, hf_error *error) {
    g_autoptr(GBytes) answer = NULL;
    hf_bytes results;
    const hf_status status = ask(&answer, &results, merged, source, errand, 1, error);
    if (status) return status;
    g_ptr_array_add(merged->kept, g_steal_pointer(&answer));
    *out = hf_take_blob(&results);
    return hf_merged_require(!out->damaged, error);
}

/* The errand for one instance, in the one form that all which mean the same have. */
static errand_key address(const hf_merged *merged, const hf_instance *instance, hf_errand errand) {
    const hf_merged_instance *known = hf_merged_instance_of(merged, instance);
    const hf_progress *progress = &instance->progress;
    errand.service = hf_merged_service_at(merged, instance->service)->local_numbers[known->source];
    errand.number = errand.kind == HF_ERRAND_RELEASE ? known->local_release : (int64_t)known->local_number;
    if (errand.kind == HF_ERRAND_RELEASE) return (errand_key){errand, known->source};
    errand.first_end_ms = progress->first_end_ms;
    errand.expired_ms = progress->gone_ms[HF_LEVEL_DAY];
    errand.from_ms = MAX(errand.from_ms, progress->first_end_ms - 1);
    errand.to_ms = MIN(errand.to_ms, progress->end_ms);
    return (errand_key){errand, known->source};
}

static bool is_in_vain(const hf_errand *errand) {
    if (errand->kind == HF_ERRAND_LIVE) return errand->to_ms < errand->first_end_ms && !errand->expired_ms;
    return (errand->kind == HF_ERRAND_RANGE || errand->kind == HF_ERRAND_FIRST) && errand->from_ms >= errand->to_ms;
}

/* In a habit: a `from_ms` that is the end of each instance's first push, and bits of `first_end_ms` for ages. */
enum { AFTER_FIRST_PUSH = -1, FROM_IS_AGE = 1, TO_IS_AGE = 2 };

static hf_errand in_ages(hf_errand errand, const hf_progress *progress) {
    errand.first_end_ms = (errand.from_ms > progress->first_end_ms ? FROM_IS_AGE : 0) |
                          (errand.to_ms >= progress->first_end_ms && errand.to_ms < progress->end_ms ? TO_IS_AGE : 0);
    if (errand.first_end_ms & FROM_IS_AGE) errand.from_ms -= progress->birth_ms;
    if (errand.first_end_ms & TO_IS_AGE) errand.to_ms -= progress->birth_ms;
    return errand;
}

static hf_errand in_times(hf_errand errand, const hf_progress *progress) {
    if (errand.from_ms == AFTER_FIRST_PUSH) errand.from_ms = progress->first_end_ms;
    if (errand.first_end_ms & FROM_IS_AGE) errand.from_ms += progress->birth_ms;
    if (errand.first_end_ms & TO_IS_AGE) errand.to_ms += progress->birth_ms;
    return errand;
}

static habit *add_habit(hf_merged_cache *cache, errand_key key) {
    habit *made = g_memdup2(&(habit){.key = key}, sizeof *made);
    cache->size_bytes += sizeof *made;
    g_hash_table_add(cache->habits, made);
    return made;
}

/* A time that is the instance's first or last stands for that of any other. Any other may be meant as an age. */
static habit *find_habit(hf_merged_cache *cache, const hf_instance *instance, hf_errand errand, int64_t source) {
    const hf_progress *progress = &instance->progress;
    if (errand.from_ms == progress->first_end_ms - 1) errand.from_ms = 0;
    if (errand.from_ms == progress->first_end_ms) errand.from_ms = AFTER_FIRST_PUSH;
    if (errand.to_ms == progress->end_ms) errand.to_ms = INT64_MAX;
    const errand_key timed = {errand, source}, aged = {in_ages(errand, progress), source};
    habit *found = g_hash_table_lookup(cache->habits, &timed);
    if (!found) found = g_hash_table_lookup(cache->habits, &aged);
    if (found) return found;
    if (!same_key(&timed, &aged)) add_habit(cache, aged);
    return add_habit(cache, timed);
}

static void add_guess(GArray *errands, const hf_merged_cache *cache, errand_key key) {
    if (!is_in_vain(&key.errand) && !g_hash_table_contains(cache->results, &key))
        g_array_append_val(errands, key.errand);
}

static void guess_instances(GArray *errands, const hf_merged *merged, const hf_instance *instance, habit *seen) {
    const place *at = g_hash_table_lookup(merged->cache->places, instance);
    if (!at) return;
    const int64_t step = at->index < seen->last_index ? -1 : 1;
    const int64_t room = MIN(GUESSES_FOR_EACH_USE * (int64_t)seen->used - (int64_t)seen->unused, MAX_GUESSES);
    for (int64_t i = at->index + step, left = room; left-- > 0 && i >= 0 && i < at->peers->len; i += step) {
        const hf_instance *peer = at->peers->pdata[i];
        add_guess(errands, merged->cache, address(merged, peer, in_times(seen->key.errand, &peer->progress)));
    }
    seen->last_index = at->index;
}

static void guess_windows(GArray *errands, const hf_merged_cache *cache, errand_key key, int64_t last_ms) {
    const int64_t width_ms = hf_level_width_ms((hf_level)key.errand.coarsest);
    while ((key.errand.to_ms += width_ms) <= last_ms && errands->len < MAX_GUESSES) add_guess(errands, cache, key);
}

static hf_status fetch_many(hf_merged *merged, unsigned source, const GArray *errands, habit *seen, hf_error *error) {
    const hf_errand *list = (const hf_errand *)errands->data;
    g_autoptr(GBytes) answer = NULL;
    hf_bytes results;
    const hf_status status = ask(&answer, &results, merged, source, list, errands->len, error);
    if (status) return status;
    const uint8_t *start = g_bytes_get_data(answer, NULL);
    for (guint i = 0; i < errands->len && (!i || results.left_bytes); i++, seen->unused++) {
        const hf_bytes result = hf_take_blob(&results);
        if (result.damaged) break;
        const cached made = {
            {list[i], source}, g_bytes_new_from_bytes(answer, (size_t)(result.next - start), result.left_bytes), seen};
        g_hash_table_add(merged->cache->results, g_memdup2(&made, sizeof made));
        merged->cache->size_bytes += sizeof made;
    }
    merged->cache->size_bytes += g_bytes_get_size(answer);
    return hf_merged_require(!results.damaged, error);
}

/* Lends the result until the next errand. It is NULL if there can be none. */
static hf_status run(GBytes **out, hf_merged *merged, const hf_instance *instance, hf_errand errand, int64_t last_ms,
                     hf_error *error) {
    hf_merged_cache *cache = merged->cache;
    const errand_key key = address(merged, instance, errand);
    *out = NULL;
    if (is_in_vain(&key.errand)) return HF_OK;
    if (!g_hash_table_contains(cache->results, &key)) {
        if (cache->size_bytes > MAX_CACHED_BYTES) {
            g_hash_table_remove_all(cache->results);
            g_hash_table_remove_all(cache->habits);
            cache->size_bytes = 0;
        }
        habit *seen = find_habit(cache, instance, errand, key.source);
        g_autoptr(GArray) errands = g_array_new(false, false, sizeof(hf_errand));
        g_array_append_val(errands, key.errand);
        if (errand.kind == HF_ERRAND_RELEASE)
            guess_windows(errands, cache, key, last_ms);
        else
            guess_instances(errands, merged, instance, seen);
        const hf_status status = fetch_many(merged, (unsigned)key.source, errands, seen, error);
        if (status) return status;
    }
    cached *found = g_hash_table_lookup(cache->results, &key);
    habit *guesser = g_steal_pointer(&found->guessed_by);
    if (guesser) guesser->used++, guesser->unused--;
    *out = found->result;
    return HF_OK;
}

static hf_status take_block(hf_block *out, hf_view *view, const hf_instance *instance, unsigned parts, hf_bytes *in,
                            hf_error *error) {
    out->level = (hf_level)(hf_take_varint(in) % HF_LEVEL_COUNT);
    hf_bytes record = hf_take_blob(in);
    hf_block_take(out, &view->codec, &record, instance->service, parts);
    hf_profile *const profiles[] = {&out->allocated, &out->live, &out->held, &out->freed};
    hf_status status = hf_merged_require(!record.damaged, error);
    for (size_t i = 0; !status && i < G_N_ELEMENTS(profiles); i++)
        status = hf_merged_renumber(profiles[i], view->merged, instance, error);
    return status;
}

hf_status hf_merged_scan(hf_view *view, const hf_instance *instance, hf_errand_kind kind, const hf_scan *scan,
                         hf_error *error) {
    const hf_errand errand = {
        .kind = kind, .from_ms = scan->from_ms, .to_ms = scan->to_ms, .coarsest = scan->coarsest, .parts = scan->parts};
    GBytes *lent;
    hf_status status = run(&lent, view->merged, instance, errand, scan->last_window_ms, error);
    if (status || !lent) return status;
    g_autoptr(GBytes) result = g_bytes_ref(lent); /* The visitor may run errands of its own. */
    hf_bytes in = hf_bytes_peek(result);
    in.copies = view->merged->texts;
    hf_block block = {0};
    while (!status && in.left_bytes) {
        status = take_block(&block, view, instance, scan->parts, &in, error);
        if (!status) status = scan->visit(scan->context, &block);
    }
    hf_block_fini(&block);
    return status;
}

hf_status hf_merged_detail(hf_bytes *out, hf_merged *merged, const hf_instance *instance, unsigned kind,
                           hf_error *error) {
    GBytes *result;
    const hf_status status =
        run(&result, merged, instance, (hf_errand){.kind = HF_ERRAND_DETAIL, .parts = kind}, 0, error);
    *out = status ? (hf_bytes){0} : hf_bytes_peek(result);
    return status || out->left_bytes ? status : HF_ERR_NOT_FOUND;
}
