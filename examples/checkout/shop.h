#pragma once

/* Prices the order and returns its receipt, which the caller frees. For one thread only. */
char *check_out(unsigned order_number);
