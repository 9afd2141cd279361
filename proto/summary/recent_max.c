#include "summary/recent_max.h"

#include <string.h>

static double closeness(const hf_recent_max *recent, unsigned step) {
    return (double)recent->steps[step + 1].value / (double)recent->steps[step].value;
}

static void join_closest(hf_recent_max *recent) {
    unsigned closest = 0;
    for (unsigned step = 1; step + 1 < HF_RECENT_MAX_STEPS; step++)
        if (closeness(recent, step) > closeness(recent, closest)) closest = step;
    recent->steps[closest + 1].value = recent->steps[closest].value;
    recent->count--;
    memmove(&recent->steps[closest], &recent->steps[closest + 1], (recent->count - closest) * sizeof *recent->steps);
}

void hf_recent_max_add(hf_recent_max *recent, uint64_t number, uint64_t value) {
    while (recent->count && recent->steps[recent->count - 1].value <= value) recent->count--;
    if (recent->count == HF_RECENT_MAX_STEPS) join_closest(recent);
    recent->steps[recent->count].number = number;
    recent->steps[recent->count++].value = value;
}

uint64_t hf_recent_max_since(const hf_recent_max *recent, uint64_t number) {
    for (unsigned step = 0; step < recent->count && step < HF_RECENT_MAX_STEPS; step++)
        if (recent->steps[step].number > number) return recent->steps[step].value;
    return 0;
}
