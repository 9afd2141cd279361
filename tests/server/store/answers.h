/* Checking a world's answers against the plain list of its pushes. */
#pragma once

#include "query/measure.h"
#include "world.h"

/* Sums in which each stack has a weight that tells it from the others, unless some may be folded. */
double weigh(const world *w, const double *by_stack);
double weigh_rows(const world *w, hf_query *query, const hf_profile *rows);
/* What the processes that the selector of that kind names have allocated in the range. */
double weigh_allocated(const world *w, hf_range range, size_t kind);
extern const char *const SELECTORS[3];

const process *process_of(const world *w, const hf_instance *instance);
size_t count_selected(const world *w, const char *selector);

/* The last live rows of the range, and their mean to within `slack`, since roll-ups keep fractions in single
 * precision. */
void check_live(const world *w, hf_query *query, const hf_instance *instance, hf_range range, double slack);
/* Allocations, live rows, a series, and what the answer says of retention. */
void check_range(world *w, hf_range asked, size_t kind);
/* That for several random ranges. */
void check(world *w);
/* Pushes, roll-ups, retention and restarts, with a check after each pass. */
void live_through(world *w, int days);
