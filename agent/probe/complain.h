/* The probe's only output. */
#pragma once

/* Notes which file stderr is. A host may close that and open a file or a socket of its own in its place, so nothing is
 * written to any other afterwards. */
void hf_complain_note_stderr(void);

/* Writes "heapfleet: <message>; <consequence>" to stderr as one line, with control characters replaced. It uses neither
 * stdio's streams nor the heap, and raises no signal. Only the first call does anything, and forked children inherit
 * that. */
void hf_complain_once(const char *message, const char *consequence);
