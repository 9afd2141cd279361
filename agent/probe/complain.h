/* The probe's only output. */
#pragma once

/* Writes "heapfleet: <message>; <consequence>" to stderr as one line, with control characters replaced. It uses neither
 * stdio's streams nor the heap, and raises no signal. */
void hf_complain(const char *message, const char *consequence);
