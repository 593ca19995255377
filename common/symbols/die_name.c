#include "symbols/die_name.h"

#include <dwarf.h>

#include "base/owned.h"
#include "symbols/demangle.h"

enum {
    MAX_HOPS = 8,
    MAX_SCOPES = 32,
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
    return text && *text ? text : NULL;
}

static const char *linkage_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    return name ? name : text_of(die, DW_AT_MIPS_linkage_name);
}

/* Only a function's declaration lies within its scopes. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_HOPS; i++) {
        Dwarf_Attribute link;
        Dwarf_Die next;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &next))
            break;
        die = next;
    }
    return die;
}

/* Entries do not point at their parents. They lie in order, so the last child to start by the
 * target is the one that holds it. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
    if (dwarf_child(scope, scope) != 0)
        return false;
    for (Dwarf_Die next; dwarf_siblingof(scope, &next) == 0 && next.addr <= target->addr;)
        *scope = next;
    return scope->addr < target->addr;
}

static void add_scope(GString *name, Dwarf_Die *scope)
{
    const char *own = text_of(scope, DW_AT_name);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        g_string_append_printf(name, "%s::", own ? own : "(anonymous namespace)");
        break;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        g_string_append_printf(name, "%s::", own ? own : "{unnamed type}");
        break;
    case DW_TAG_subprogram:
        if (linkage_name(scope)) {
            g_autofree char *whole = demangle(linkage_name(scope));
            g_string_printf(name, "%s::", whole);
        } else if (own) {
            g_string_append_printf(name, "%s::", own);
        }
        break;
    default:
        break;
    }
}

char *die_name(Dwarf_Die *function, bool qualify)
{
    /* In C, a linkage name is an alias that the programmer never wrote, such as __GI_abort. */
    const char *mangled = linkage_name(function);
    const char *bare = text_of(function, DW_AT_name);
    if (mangled && (qualify || !bare))
        return demangle(mangled);
    if (!bare || !qualify)
        return g_strdup(bare);

    GString *name = g_string_new(NULL);
    Dwarf_Die declaration = declaration_of(*function);
    Dwarf_Die scope;
    if (dwarf_diecu(&declaration, &scope, NULL, NULL))
        for (int i = 0; i < MAX_SCOPES && step_towards(&scope, &declaration); i++)
            add_scope(name, &scope);
    return g_string_free(g_string_append(name, bare), false);
}
