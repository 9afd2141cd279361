/* Frames as other tools print them, brought to the spelling of our own, so that wrappers are known and functions match
 * across sources. */
#pragma once

#include "formats/reader.h"

/* "void ns::f<int>(int) const" is "ns::f<int>". The caller frees the result with g_free. */
char *hf_name_of_signature(const char *signature);

/* "0x4005E1: f(int) (a.cc:12)", or with "(in /lib/a.so)" or "???", as Valgrind's tools and dhat-rs write it. `text` is
 * cut up. */
const hf_location *hf_reading_locate_valgrind(hf_reading *reading, char *text);
