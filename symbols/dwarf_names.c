#include "symbols/dwarf_names.h"

#include <dwarf.h>
#include <glib.h>

#include "symbols/names.h"

/* Both only guard against loops in a damaged file. */
enum { MAX_REFERENCES = 16, MAX_SCOPES = 64 };

/* The entry that stands where the source declares it. Inlined calls, clones and definitions only refer to it. */
static Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Attribute attribute;
        Dwarf_Die target;
        if (!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
            !dwarf_attr(&die, DW_AT_specification, &attribute) && !dwarf_attr(&die, DW_AT_signature, &attribute))
            break;
        if (!dwarf_formref_die(&attribute, &target)) break;
        die = target;
    }
    return die;
}

static const char *mangled_name(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    if (!name) name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
    return name && hf_name_is_mangled(name) ? name : NULL;
}

static bool is_lambda(Dwarf_Die *type) {
    Dwarf_Die member;
    if (dwarf_child(type, &member) != 0) return false;
    do {
        const char *name = dwarf_diename(&member);
        if (name && (g_str_has_prefix(name, "operator()") || g_str_has_suffix(name, "<lambda>"))) return true;
    } while (dwarf_siblingof(&member, &member) == 0);
    return false;
}

static const char *own_name(Dwarf_Die *die) {
    const char *name = dwarf_diename(die);
    if (name) return name;
    if (dwarf_tag(die) == DW_TAG_namespace) return "(anonymous namespace)";
    return is_lambda(die) ? "{lambda}" : "{unnamed type}";
}

/* gcc gives no mangled name to what is private to a file, so that name is put together from the enclosing scopes. */
static char *qualified_name(hf_dwarf_index *index, Dwarf_Die *die, int depth) {
    const char *mangled = dwarf_tag(die) == DW_TAG_subprogram ? mangled_name(die) : NULL;
    if (mangled) return hf_name_of_symbol(mangled);
    Dwarf_Die declaration = declaration_of(*die), parent;
    const char *name = own_name(&declaration);
    if (depth == MAX_SCOPES || !hf_dwarf_index_parent(index, &declaration, &parent)) return g_strdup(name);
    /* extern "C" and #[no_mangle]: the symbol has no namespace, and a build without DWARF must give the same name. */
    if (dwarf_tag(&parent) == DW_TAG_namespace && dwarf_hasattr(&declaration, DW_AT_external)) return g_strdup(name);
    g_autofree char *scope = qualified_name(index, &parent, depth + 1);
    return g_strconcat(scope, "::", name, NULL);
}

char *hf_dwarf_function_name(hf_dwarf_index *index, Dwarf_Die *function) {
    const char *mangled = mangled_name(function);
    if (mangled) return hf_name_of_symbol(mangled);
    if (!dwarf_diename(function)) return NULL;
    g_autofree char *name = qualified_name(index, function, 0);
    return hf_name_tidy(name);
}
