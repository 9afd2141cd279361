/* The drawings of the comparison page, as inline SVG. They take the JSON of docs/compare.md. */
#pragma once

#include "present/comparison.h"

/* How far the axis of hf_plot_change must reach to show these rows. */
double hf_plot_reach(const json_t *rows);
/* A row's change and its interval, over the band of changes too small to matter. Half and double are equally far out.
 */
void hf_plot_change(GString *page, const json_t *row, double reach);
/* A dot for each instance of a row, one line for each side, on an axis from zero. */
void hf_plot_instances(GString *page, const json_t *row);
/* The answer of /compare/flamegraph. Frames that changed by less than `min_effect` are grey. */
void hf_plot_flame(GString *page, const json_t *tree, double min_effect);
/* Two lists of size classes, neither empty, overlaid on a logarithmic axis. */
void hf_plot_sizes(GString *page, const json_t *base_classes, const json_t *head_classes);
