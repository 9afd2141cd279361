/* What the commands that ask about one selection share. */
#pragma once

#include "base/units.h"
#include "cli/client.h"

/* --base, --base-from and --base-to, for a route that can show a second selection. They are parameters. */
extern const hf_option hf_base_options[];

typedef struct {
    const char *path;
    /* NULL, or parameters {name, value} ending with NULL, for options not given. --json keeps the API's defaults. */
    const char *const (*defaults)[2];
    void (*print)(const json_t *answer);
    bool ranks_functions; /* So cut stacks and missing symbols call for a warning. */
    bool may_be_empty; /* Otherwise a selection without instances is an error, lest a mistyped one read as all clear. */
} hf_question;

/* Asks with the first operand, if any, as `select`. Prints the answer, as JSON with --json, and then on stderr its note
 * and what is wrong with its quality. Returns the exit status. */
int hf_ask(const hf_arguments *arguments, const hf_question *question);

/* "1 instance", "3 instances" */
hf_short_text hf_count_of(double count, const char *noun);

/* The first line of a table: "checkout: 3 instances, " and the moment or the range that the answer covers. A
 * second line does the same for its base, if it has one. */
void hf_print_scope(const json_t *answer);

/* Says how many rows the answer left out, if any. */
void hf_print_omitted(const json_t *answer, const char *noun);

/* Whether the top of a count's interval is more than twice its estimate, as that of a few large blocks is. */
bool hf_has_high_top(const json_t *counted);
/* Says why. */
void hf_explain_high_tops(void);
