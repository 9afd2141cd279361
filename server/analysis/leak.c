#include "analysis/leak.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/median.h"

/* The last half of the readings' span is tried first, then the last quarter and eighth, for a leak that began late. */
enum { WINDOWS = 3, SHORT_WINDOW_READINGS = 8 };
enum { SLOPE_POINTS = 48 };
/* So many show the falls of any sawtooth whose period is 3% of the span or more. */
enum { UNALIASED_READINGS = 36 };

static const double MIN_WINDOW_S = 1;
static const double MIN_DEVIATIONS = 3;
static const double MIN_BLOCKS = 4;
static const double MIN_RISE = 1.1, MIN_BLOCK_GROWTH = 2;
/* What start-up held for a moment does not count as an earlier high. */
static const double START_UP_SHARE = 0.1;
/* A median of slopes through a random walk varies this much more than the line between its ends. */
static const double SLOPE_INEFFICIENCY = 1.25;
static const double MAD_TO_DEVIATION = 1.4826, Z_95 = 1.96;

typedef struct {
    const double *ages_s;
    const hf_tally *live;
    size_t first, last;
    double seconds, bytes; /* From the first reading to the last. */
    double grain_bytes;    /* What one sample, or one block, adds. */
    double staying_bytes;  /* The mean of the bytes that aged through the window, and were not replaced by others. */
} window;

/* The reading before `last` that is nearest to an age. */
static size_t nearest(const double *ages_s, size_t last, double age_s) {
    size_t at = last - 1;
    while (at && fabs(ages_s[at - 1] - age_s) <= fabs(ages_s[at] - age_s)) at--;
    return at;
}

/* Other tools' profiles may have no count of objects, and never have the blocks' ages. */
static double count_blocks(const hf_tally *live) { return live->objects > 0 ? live->objects : live->samples; }
static bool has_ages(const hf_tally *live) { return live->birth_byte_s > 0; }

/* The sum of the live bytes' ages. It grows each second by as many bytes as stay. */
static double byte_seconds(const window *w, size_t at) {
    return w->ages_s[at] * w->live[at].bytes - w->live[at].birth_byte_s;
}

static window open_window(const double *ages_s, const hf_tally *live, size_t last, double start_s) {
    window w = {.ages_s = ages_s, .live = live, .first = nearest(ages_s, last, start_s), .last = last};
    w.seconds = ages_s[last] - ages_s[w.first];
    w.bytes = live[last].bytes - live[w.first].bytes;
    w.grain_bytes = fmax(live[last].bytes_variance / live[last].bytes, live[last].bytes / count_blocks(&live[last]));
    w.staying_bytes = (byte_seconds(&w, last) - byte_seconds(&w, w.first)) / w.seconds;
    return w;
}

/* Samples that both readings hold cancel. Those of bytes that turn over are drawn afresh, and count twice. Without
 * ages, all may have turned over. */
static double sampling_variance(const window *w) {
    const hf_tally *first = &w->live[w->first], *last = &w->live[w->last];
    const double staying_bytes = has_ages(last) ? w->staying_bytes : 0;
    const double turning_bytes = fmin(first->bytes, fmax(0, (first->bytes + last->bytes) / 2 - staying_bytes));
    return last->bytes_variance / last->bytes * (w->bytes + 2 * turning_bytes);
}

static bool has_grown(const window *w) {
    const double blocks = w->bytes * count_blocks(&w->live[w->last]) / w->live[w->last].bytes;
    return w->seconds >= MIN_WINDOW_S && blocks >= MIN_BLOCKS &&
           w->bytes >= MIN_DEVIATIONS * sqrt(sampling_variance(w));
}

/* Growth since the window opened keeps half its size on average, and a buffer that emptied within the window less than
 * all of it. Reaching all of it takes growth that began well before the window and whose blocks are still there. */
static bool keeps_old_blocks(const window *w) { return w->staying_bytes >= w->bytes; }

/* A sawtooth in a long rise only climbs back to where it has been, give or take the noise of other samples. So a high
 * from which the function fell by half must be doubled. */
static bool is_at_new_high(const window *w) {
    const double from_s = w->ages_s[0] + START_UP_SHARE * (w->ages_s[w->last] - w->ages_s[0]);
    const double end_bytes = w->live[w->last].bytes;
    double high_bytes = 0;
    for (size_t at = 0; at <= w->first; at++) {
        if (w->ages_s[at] >= from_s) high_bytes = fmax(high_bytes, w->live[at].bytes);
        if (w->live[at].bytes < high_bytes / 2 && end_bytes < 2 * high_bytes) return false;
    }
    return high_bytes <= end_bytes - w->bytes / 2;
}

/* The last half, quarter and eighth must each bring their part of the growth. The shorter, the less is asked, since
 * traffic comes and goes; and none fails by a shortfall that a Poisson count of so few grains could explain. */
static bool has_stalled_lately(const window *w) {
    static const double LEAST_PARTS[] = {0.35, 0.2, 0.05};
    for (int i = 0; i < 3; i++) {
        const size_t from = nearest(w->ages_s, w->last, w->ages_s[w->last] - ldexp(w->seconds, -1 - i));
        const double expected = w->bytes * (w->ages_s[w->last] - w->ages_s[from]) / w->seconds / w->grain_bytes;
        const double seen = fmax(0, w->live[w->last].bytes - w->live[from].bytes) / w->grain_bytes;
        if (seen < LEAST_PARTS[i] * expected && sqrt(expected) - sqrt(seen) > 1.75) return true;
    }
    return false;
}

/* Steady growth is born in the middle of the window on average. This sees a stall between two readings. */
static bool was_born_early(const window *w) {
    const double mean_birth_s = (w->live[w->last].birth_byte_s - w->live[w->first].birth_byte_s) / w->bytes;
    const double deviation = sqrt(w->grain_bytes / w->bytes / 12);
    return has_ages(&w->live[w->last]) && (mean_birth_s - w->ages_s[w->first]) / w->seconds + 2 * deviation < 0.375;
}

/* Theil and Sen's median of slopes, from pairs at least a third of the window apart so that a staircase has one too.
 * `out_scatter` is the readings' deviation from that line. */
static double fit_slope(double *out_scatter, const window *w) {
    const size_t span = w->last - w->first, count = span < SLOPE_POINTS ? span + 1 : SLOPE_POINTS;
    double x[SLOPE_POINTS], y[SLOPE_POINTS], slopes[SLOPE_POINTS * SLOPE_POINTS / 2];
    size_t pairs = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t at = w->first + i * span / (count - 1);
        x[i] = w->ages_s[at];
        y[i] = w->live[at].bytes;
        for (size_t k = 0; k < i && x[i] - x[k] >= w->seconds / 3; k++) slopes[pairs++] = (y[i] - y[k]) / (x[i] - x[k]);
    }
    const double slope = hf_median(slopes, pairs);
    for (size_t i = 0; i < count; i++) y[i] -= slope * x[i];
    const double middle = hf_median(y, count);
    for (size_t i = 0; i < count; i++) y[i] = fabs(y[i] - middle);
    *out_scatter = MAD_TO_DEVIATION * hf_median(y, count);
    return slope;
}

static bool judge(hf_growth *out, const window *w) {
    if (!has_grown(w) || !keeps_old_blocks(w) || !is_at_new_high(w) || has_stalled_lately(w) || was_born_early(w))
        return false;
    double scatter;
    const double slope = fit_slope(&scatter, w);
    if (slope * w->seconds <= MIN_DEVIATIONS * M_SQRT2 * scatter) return false;
    const double variance = fmax(SLOPE_INEFFICIENCY * sampling_variance(w), 2 * scatter * scatter);
    *out = (hf_growth){slope, variance / (w->seconds * w->seconds), w->first};
    return true;
}

/* The rest is for one block that grows, such as a vector. None of its old blocks stay, so its level must tell. */

/* The first reading at or after a share of the span. */
static size_t reading_at(const double *ages_s, size_t last, double span_s, double share) {
    size_t at = last;
    while (at && ages_s[at - 1] >= ages_s[last] - (1 - share) * span_s * (1 + 1e-9)) at--;
    return at;
}

static bool is_above(const hf_tally *high, const hf_tally *low, double factor) {
    return high->bytes > factor * low->bytes &&
           high->bytes - low->bytes > MIN_DEVIATIONS * sqrt(high->bytes_variance + low->bytes_variance);
}

/* While it is copied, the old block is live beside the new, so a smaller fall means nothing. */
static bool only_climbs(const hf_tally *live, size_t first, size_t late, size_t last) {
    const hf_tally *high = &live[first];
    for (size_t at = first; at <= last; at++) {
        if (is_above(high, &live[at], 2)) return false;
        if (live[at].bytes > high->bytes) high = &live[at];
        if (at == late && !is_above(&live[last], high, MIN_RISE)) return false;
    }
    return true;
}

/* A buffer that is emptied between any two readings can seem to climb, as a wheel in a film seems to turn slowly. */
static bool may_be_aliased(const window *w) {
    if (w->last + 1 >= UNALIASED_READINGS) return false;
    if (!has_ages(&w->live[w->last])) return true;
    for (size_t at = w->first + 1; at <= w->last; at++)
        if (w->live[at].birth_byte_s < w->ages_s[at - 1] * w->live[at].bytes) return false;
    return true;
}

/* One that doubles stands still for the later half of its life so far, just as one that is full does. Only a step in
 * the last fifth tells them apart. */
static bool find_growing_block(hf_growth *out, const double *ages_s, const hf_tally *live, size_t last, double span_s) {
    static const double MARKS[] = {0.1, 0.3, 0.6, 0.8};
    size_t marks[4];
    for (size_t i = 0; i < 4; i++) marks[i] = reading_at(ages_s, last, span_s, MARKS[i]);
    const window w = open_window(ages_s, live, last, ages_s[marks[1]]);
    const hf_tally *first = &live[w.first];
    /* Samples, not objects: one sample of a small block stands for thousands. */
    if (last + 1 < SHORT_WINDOW_READINGS || w.seconds < MIN_WINDOW_S ||
        live[last].bytes * first->samples <= MIN_BLOCK_GROWTH * first->bytes * live[last].samples)
        return false;
    for (size_t i = 0; i < 2; i++)
        if (live[marks[i + 1]].bytes <= MIN_RISE * live[marks[i]].bytes) return false;
    if (!only_climbs(live, marks[0], marks[3], last) || may_be_aliased(&w)) return false;

    double scatter, step_bytes = 0;
    const double slope = fit_slope(&scatter, &w);
    for (size_t at = w.first; at < last; at++) step_bytes = fmax(step_bytes, live[at + 1].bytes - live[at].bytes);
    /* Either end of the window may lie anywhere on a step. */
    const double variance = step_bytes * step_bytes / 6 + first->bytes_variance + live[last].bytes_variance;
    if (slope > 0) *out = (hf_growth){slope, variance / (w.seconds * w.seconds), w.first};
    return slope > 0;
}

bool hf_leak_find(hf_growth *out, const double *ages_s, const hf_tally *live, size_t count) {
    if (count < 2 || live[count - 1].bytes <= 0 || count_blocks(&live[count - 1]) <= 0) return false;
    if (!has_ages(&live[count - 1]) && count < HF_AGELESS_READINGS) return false;
    const size_t last = count - 1;
    /* The first reading closes a span too. */
    const double span_s = ages_s[last] - fmax(0, 2 * ages_s[0] - ages_s[1]);
    for (int i = 0; i < WINDOWS; i++) {
        const window w = open_window(ages_s, live, last, ages_s[last] - ldexp(span_s, -1 - i));
        if (i && last - w.first < SHORT_WINDOW_READINGS) break;
        if (judge(out, &w)) return true;
    }
    return find_growing_block(out, ages_s, live, last, span_s);
}

void hf_growth_add(hf_growth_sum *sum, const hf_growth *growth) {
    sum->count++;
    sum->sum += growth->bytes_per_second;
    sum->squares += growth->bytes_per_second * growth->bytes_per_second;
    sum->variance += growth->variance;
}

hf_growth_mean hf_growth_mean_of(const hf_growth_sum *sum) {
    const double count = (double)sum->count, mean = sum->sum / count;
    const double spread = count > 1 ? (sum->squares - count * mean * mean) / (count - 1) : 0;
    const double reach = Z_95 * sqrt(fmax(sum->variance / count, spread) / count);
    return (hf_growth_mean){mean, fmax(0, mean - reach), mean + reach};
}
