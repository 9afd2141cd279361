/* The output of Valgrind's Massif, as ms_print and massif-visualizer read it. */
#pragma once

#include <glib.h>

#include "summary/timeline.h"
#include "wire/push.h"

/* The roots of the points' trees must be the allocating functions. `warning` is one line, or NULL. */
GString *hf_massif_write(const hf_identity *identity, const char *instance_id, const char *warning, hf_axis axis,
                         const hf_timeline_point *points, size_t count);
