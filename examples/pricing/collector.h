/* A small generational, copying collector for trees that never change, as a language runtime might have. For one
 * thread. It shows the calls with which a runtime reports to heapfleet. */
#pragma once

#include <stddef.h>

typedef struct cell {
    struct cell *children[2];
    struct cell *moved_to;
    long value;
} cell;

/* Only what these lead to survives a collection. */
void collector_init(cell **roots, size_t root_count);
/* Makes room for that many cells. This is the only call that moves any. */
void collector_reserve(size_t cell_count);
cell *collector_new_cell(long value, cell *left, cell *right);
