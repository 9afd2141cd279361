/* Where a profile falls in its instance's life. */
#pragma once

#include "pyroscope/track.h"

/* Whether it ends before one that is stored already, so that its levels are out of date. */
bool hf_span_is_late(const hf_track *track, const hf_arrival *arrival);

/* Sets the push's id, sequence numbers, ages, start and interval, and moves the track's memory on. A push that does not
 * know what was allocated is a reading of levels alone, and takes up no time, so that no rate is thinned by it. */
void hf_span_place(hf_push *push, hf_track *track, const hf_arrival *arrival, bool knows_allocated);
