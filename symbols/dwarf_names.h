/* Private to the symbols module: the name of a function that DWARF describes. */
#pragma once

#include "symbols/dwarf_index.h"

/* As hf_name_of_symbol spells it, for a function or an inlined call of one. NULL if it has none. Free with g_free. */
char *hf_dwarf_function_name(hf_dwarf_index *index, Dwarf_Die *function);
