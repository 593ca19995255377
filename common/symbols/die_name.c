#include "symbols/die_name.h"

#include <dwarf.h>

#include "base/sorted.h"
#include "symbols/demangle.h"

enum {
    MAX_HOPS = 8,
    MAX_SCOPES = 32,
    CHILDREN_PER_MILESTONE = 16,
};

struct milestone {
    uint64_t address;
    Dwarf_Die child;
};

GHashTable *die_name_new_memory(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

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

/* `std` alone has thousands of children, and each search would pass half of them. */
static GArray *milestones_of(Dwarf_Die *scope, GHashTable *memory)
{
    GArray *milestones = g_hash_table_lookup(memory, scope->addr);
    if (milestones)
        return milestones;
    milestones = g_array_new(false, false, sizeof(struct milestone));
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child), i = 0; status == 0;
         status = dwarf_siblingof(&child, &child), i = (i + 1) % CHILDREN_PER_MILESTONE)
        if (!i)
            g_array_append_vals(milestones, &(struct milestone){(uintptr_t)child.addr, child}, 1);
    g_hash_table_insert(memory, scope->addr, milestones);
    return milestones;
}

/* Entries do not point at their parents. They lie in order, so the last child to start by the
 * target is the one that holds it. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target, GHashTable *memory)
{
    GArray *milestones = milestones_of(scope, memory);
    size_t n_passed = sorted_count_up_to(milestones, (uintptr_t)target->addr);
    if (!n_passed)
        return false;
    *scope = g_array_index(milestones, struct milestone, n_passed - 1).child;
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

char *die_name(Dwarf_Die *function, bool qualify, GHashTable *memory)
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
        for (int i = 0; i < MAX_SCOPES && step_towards(&scope, &declaration, memory); i++)
            add_scope(name, &scope);
    return g_string_free(g_string_append(name, bare), false);
}
