/* Private to the module: estimates as files can hold them. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Rounds a value that is not negative, and hands the error on in `carry`, which starts at 0. So any run of values adds
 * up to within 1 of its true sum, however many there are. */
int64_t hf_round_carrying(double value, double *carry);

/* Whole from 1,000 up and else to six figures, as in the API's answers, but never with an exponent. Nothing for NAN or
 * an infinity. */
void hf_put_decimal(GString *out, double value);
