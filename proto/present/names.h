/* Shorter names for C++ and Rust functions, by the rules of the dashboard's names.ts. Release results with g_free. */
#pragma once

/* `ns::Map<int, std::string>::insert(int) const` reads `ns::Map<…>::insert`. The name must be valid UTF-8. */
char *hf_name_short(const char *name);

/* Only the last two parts, for where room is scarce; but a lambda keeps the function that it stands in. */
char *hf_name_shortest(const char *name);
