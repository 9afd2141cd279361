/* The probe's only output. */
#pragma once

/* Writes "heapfleet: <message>; <consequence>" to stderr as one line, with control characters replaced. It uses neither
 * stdio's streams nor the heap, and raises no signal. Only the first call does anything, and forked children inherit
 * that. */
void hf_complain_once(const char *message, const char *consequence);
