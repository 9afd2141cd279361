#include "ledger/layout.h"

#include <string.h>

_Static_assert(sizeof(hf_ledger_row) == 192, "a row is three cache lines");
_Static_assert(sizeof(hf_ledger_module_entry) == 1024, "modules are compared as bytes, so they have no padding");

bool hf_ledger_is_label_name(const char *name) {
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return length && !name[length] && (*name < '0' || *name > '9') && strcmp(name, "service") != 0 &&
           strcmp(name, "version") != 0 && strcmp(name, "instance") != 0;
}
