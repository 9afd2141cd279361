/* Beliefs about a row's spread: the relative deviation between instances that run the same code.
 *
 * A few instances tell little about it, and a t test pays for that by assuming that any spread is possible. Here a
 * belief is a distribution over a ladder of spreads. Tests average over it, so they are as careful as the evidence
 * requires and no more. */
#pragma once

#include "analysis/estimate.h"

enum { HF_SPREAD_STEPS = 80 };
/* What is assumed when no two instances of a side can be compared. */
#define HF_ASSUMED_SPREAD 0.25

typedef struct {
    double chances[HF_SPREAD_STEPS];
} hf_spread;

/* The belief before any evidence. */
const hf_spread *hf_spread_usual(void);
/* Whether the sides say anything about their spread. */
bool hf_spread_is_seen(const hf_estimate sides[HF_SIDE_COUNT]);
/* How well each spread explains the sides' scatter, up to a factor. */
void hf_spread_likelihood(hf_spread *out, const hf_estimate sides[HF_SIDE_COUNT]);
/* `prior` after that evidence, or HF_ASSUMED_SPREAD if there is none. */
void hf_spread_update(hf_spread *out, const hf_spread *prior, const hf_estimate sides[HF_SIDE_COUNT]);

/* How the spreads of a service's rows are distributed. */
typedef struct {
    hf_spread prior; /* From all rows. */
    hf_spread votes; /* The rows' beliefs under it, added up. */
    size_t count;
} hf_spread_census;

void hf_spread_census_take(hf_spread_census *out, const hf_spread *likelihoods, size_t count);
/* The prior for one row. `own` is its likelihood if it was counted, else NULL: no row may vouch for itself. */
void hf_spread_census_prior(hf_spread *out, const hf_spread_census *census, const hf_spread *own);

/* A normal error whose variance is `sampling + concentration * spread^2`, and at least `seen`. */
typedef struct {
    double sampling, concentration, seen;
} hf_error_model;

/* The chance that the error is at least `size` in either direction. */
double hf_spread_tail(const hf_spread *belief, hf_error_model model, double size);
/* The size at which that chance is `chance`. */
double hf_spread_quantile(const hf_spread *belief, hf_error_model model, double chance);
/* The square of the median spread. */
double hf_spread_variance(const hf_spread *belief);
