/* pricing COUNT builds COUNT trees of price rules, a few hundred a second, on the collector beside it. It keeps one in
 * four for a while, and prints the sum of all their prices. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <heapfleet.h>

#include "collector.h"

enum { KEPT_TREES = 256, DEPTH = 9, PAUSE_US = 2000 };

static cell *build_rules(int depth, long price) {
    if (!depth) return NULL;
    cell *left = build_rules(depth - 1, price + 1);
    return collector_new_cell(price, left, build_rules(depth - 1, price));
}

static long total_price(const cell *rule) {
    return rule ? rule->value + total_price(rule->children[0]) + total_price(rule->children[1]) : 0;
}

int main(int argc, char **argv) {
    static cell *kept[KEPT_TREES];
    collector_init(kept, KEPT_TREES);
    unsigned seed = 1;
    long sum = 0;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; left > 0; left--) {
        collector_reserve((size_t)1 << DEPTH);
        cell *rules = build_rules(DEPTH, 1);
        if (rand_r(&seed) % 4 == 0) {
            cell **slot = &kept[rand_r(&seed) % KEPT_TREES];
            sum += total_price(*slot);
            *slot = rules;
        } else {
            sum += total_price(rules);
        }
        hf_add_work("quote", 1);
        usleep(PAUSE_US);
    }
    for (int i = 0; i < KEPT_TREES; i++) sum += total_price(kept[i]);
    printf("%ld\n", sum);
}
