/* Prints the tables of docs/verdict.md, from simulated fleets. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fleet.h"

static int runs = 1000;
static uint32_t seed = 1;
static const char *wanted = "";

/* A row that is left out still uses up its seeds, so that the others come out as in the whole table. */
static bool begin_row(const char *name, uint32_t cells) {
    const bool is_wanted = g_regex_match_simple(wanted, name, 0, 0);
    if (is_wanted) printf("| %s |", name);
    if (!is_wanted) seed += cells;
    return is_wanted;
}

static fleet_outcome simulate(const fleet *model, int looks) {
    /* Large fleets are slow to draw. */
    const int count = model->instances[HF_BASE] + model->instances[HF_HEAD] > 100 ? runs / 4 : runs;
    return fleet_simulate(model, MAX(count, 1), looks, seed++);
}

static void print_percent(int count, int of, int decimals) {
    printf(" %.*f%% |", decimals, 100.0 * count / of);
    fflush(stdout);
}

static void alarm_row(const char *name, fleet model, int base_factor, int looks) {
    if (!begin_row(name, looks ? 4 : 5)) return;
    for (const int *count = (const int[]){1, 2, 3, 10, 100, 0}; *count; count++) {
        model.instances[HF_BASE] = MIN(*count * base_factor, 200);
        model.instances[HF_HEAD] = *count;
        if (looks && *count > 10) {
            printf(" |");
            continue;
        }
        const fleet_outcome outcome = simulate(&model, looks);
        print_percent(fleet_alarms(&outcome), outcome.runs, 2);
    }
    putchar('\n');
}

#define VARIANT(...)                                                                                                   \
    ({                                                                                                                 \
        fleet m = fleet_usual(0, 0);                                                                                   \
        m.sites = 100;                                                                                                 \
        __VA_ARGS__;                                                                                                   \
        m;                                                                                                             \
    })

static void print_alarms(void) {
    puts("| Equal releases | 1 a side | 2 | 3 | 10 | 100 |\n|---|---|---|---|---|---|");
    alarm_row("500 sites", fleet_usual(0, 0), 1, 0);
    alarm_row("Three times the traffic in the head", VARIANT(m.head_traffic = 3), 1, 0);
    alarm_row("Ten times the instances in the base, up to 200", VARIANT(), 10, 0);
    alarm_row("Restarts", VARIANT(m.restarts = true), 1, 0);
    alarm_row("A tenth of the sites vary by 25%", VARIANT(m.noisy_part = 0.1), 1, 0);
    alarm_row("All four together", VARIANT(m.head_traffic = 3, m.restarts = true, m.noisy_part = 0.1), 10, 0);
    alarm_row("60 equal sites, a tenth varying by 25%", VARIANT(m.sites = 60, m.is_even = true, m.noisy_part = 0.1), 1,
              0);
    alarm_row("8 sites, a tenth varying by 25%", VARIANT(m.sites = 8, m.noisy_part = 0.1), 1, 0);
    alarm_row("30 sites, all varying by 25%", VARIANT(m.sites = 30, m.noisy_part = 1), 1, 0);
    alarm_row("Four families of sites that vary by 15%", VARIANT(m.family_spread = 0.15), 1, 0);
    alarm_row("No work counter", VARIANT(m.per_second = true), 1, 0);
    alarm_row("20 MiB an instance, three times the traffic", VARIANT(m.bytes = 20 << 20, m.head_traffic = 3), 1, 0);
    alarm_row("20 sites, 1 GiB, polled 20 times", VARIANT(m.sites = 20, m.bytes = 1 << 30, m.noisy_part = 0.1), 1, 20);
}

static void power_row(const char *name, fleet model, double growth) {
    if (!begin_row(name, 7)) return;
    printf(" +%.0f%% |", 100 * growth);
    model.growth = growth;
    for (const int *count = (const int[]){1, 2, 3, 5, 10, 15, 30, 0}; *count; count++) {
        model.instances[HF_BASE] = model.instances[HF_HEAD] = *count;
        const fleet_outcome outcome = simulate(&model, 0);
        print_percent(outcome.caught, outcome.runs, 0);
    }
    putchar('\n');
}

static void print_power(void) {
    puts("| Fleet | Growth | 1 a side | 2 | 3 | 5 | 10 | 15 | 30 |\n|---|---|---|---|---|---|---|---|---|");
    for (const double *growth = (const double[]){0.1, 0.25, 0.5, 4, 0}; *growth; growth++)
        power_row("500 sites", fleet_usual(0, 0), *growth);
    power_row("A tenth of the sites vary by 25%", VARIANT(m.noisy_part = 0.1), 0.1);
    power_row("A tenth of the sites vary by 25%", VARIANT(m.noisy_part = 0.1), 0.5);
    power_row("8 sites", VARIANT(m.sites = 8), 0.1);
    power_row("8 sites", VARIANT(m.sites = 8), 0.5);
    power_row("2 sites", VARIANT(m.sites = 2), 0.5);
    power_row("8 sites that vary together", VARIANT(m.sites = 8, m.shared_spread = m.spread, m.spread = 0), 0.5);
    power_row("8 sites, 1 GiB an instance", VARIANT(m.sites = 8, m.bytes = 1 << 30), 0.5);
    power_row("No work counter", VARIANT(m.per_second = true), 0.5);
}

/* Whether what answers say about themselves comes true. */
static void print_promises(void) {
    puts("| Instances a side | Interval holds | `no_change` | `detectable` | Flagged at that growth | "
         "`more_data.instances` | `no_change` with those |\n|---|---|---|---|---|---|---|");
    for (const int *count = (const int[]){2, 3, 5, 10, 0}; *count; count++) {
        fleet model = VARIANT(m.shared_spread = 0.05, m.instances[0] = m.instances[1] = *count);
        const fleet_outcome equal = simulate(&model, 0);
        printf("| %d |", *count);
        print_percent(equal.covered, equal.runs, 0);
        print_percent(equal.verdicts[HF_NO_CHANGE], equal.runs, 0);
        model.shared_growth = equal.total_detectable;
        const fleet_outcome grown = simulate(&model, 0);
        printf(" +%.0f%% |", 100 * model.shared_growth);
        print_percent(grown.verdicts[HF_REGRESSION], grown.runs, 0);
        model.shared_growth = 0;
        model.instances[HF_BASE] = model.instances[HF_HEAD] = (int)equal.needed_instances;
        const fleet_outcome larger = simulate(&model, 0);
        printf(" %d |", model.instances[HF_BASE]);
        print_percent(larger.verdicts[HF_NO_CHANGE], larger.runs, 0);
        putchar('\n');
    }
}

static bool read_count(guint64 *out, const char *text) {
    return g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, out, NULL);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } TABLES[] = {{"alarms", print_alarms}, {"power", print_power}, {"promises", print_promises}};
    guint64 given_runs = runs, given_seed = seed;
    const bool is_sound = argc >= 2 && argc <= 5 && (argc < 3 || read_count(&given_runs, argv[2])) &&
                          (argc < 4 || read_count(&given_seed, argv[3]));
    if (argc == 5) wanted = argv[4];
    runs = (int)given_runs;
    seed = (uint32_t)given_seed;
    for (size_t i = 0; is_sound && i < G_N_ELEMENTS(TABLES); i++) {
        if (strcmp(argv[1], TABLES[i].name) != 0) continue;
        TABLES[i].print();
        return 0;
    }
    fputs("usage: power alarms|power|promises [RUNS [SEED [ROWS_REGEX]]]\n", stderr);
    return 2;
}
