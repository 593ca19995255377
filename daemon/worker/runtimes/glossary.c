#include "worker/runtimes/glossary.h"

#include <string.h>

enum {
    /* With the tables that lead to one. */
    ROUTINE_BYTES = 192,
    SITE_BYTES = 256,
    MODULE_BYTES = 768,
};

struct routine {
    struct module *module;
    char *name; /* both are GRefStrings */
    char *file;
    uint32_t start_line;
    uint32_t number; /* from 1 */
};

struct glossary {
    GHashTable *modules; /* by language and path */
    GHashTable *routines;
    size_t held_bytes;
};

static guint hash_routine(const void *element)
{
    const struct routine *routine = element;
    return g_direct_hash(routine->name) + g_direct_hash(routine->file) * 31 + routine->start_line;
}

static gboolean same_routine(const void *left, const void *right)
{
    const struct routine *a = left;
    const struct routine *b = right;
    return a->module == b->module && a->name == b->name && a->file == b->file &&
           a->start_line == b->start_line;
}

static void free_routine(void *element)
{
    struct routine *routine = element;
    g_ref_string_release(routine->name);
    g_ref_string_release(routine->file);
    g_free(routine);
}

struct glossary *glossary_new(void)
{
    struct glossary *glossary = g_new0(struct glossary, 1);
    glossary->modules =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_unref);
    glossary->routines = g_hash_table_new_full(hash_routine, same_routine, free_routine, NULL);
    return glossary;
}

void glossary_free(struct glossary *glossary)
{
    if (!glossary)
        return;
    g_hash_table_unref(glossary->routines);
    g_hash_table_unref(glossary->modules);
    g_free(glossary);
}

size_t glossary_charge(struct glossary *glossary, size_t bytes)
{
    return glossary->held_bytes += bytes;
}

static struct module *module_of(struct glossary *glossary, const char *language, const char *path)
{
    g_autofree char *key = g_strconcat(language, " ", path, NULL);
    struct module *module = g_hash_table_lookup(glossary->modules, key);
    if (!module) {
        g_autofree char *common = g_strdup_printf("[%s]", language);
        module = module_new(0, PCD__MODULE__KIND__MEMORY, path && *path ? path : common, -1, NULL);
        module->language = language;
        glossary_charge(glossary, MODULE_BYTES + 2 * strlen(key));
        g_hash_table_insert(glossary->modules, MOVE(key), module);
    }
    return module;
}

const struct routine *glossary_routine(struct glossary *glossary, struct routine_facts facts)
{
    struct routine *routine = g_new(struct routine, 1);
    *routine = (struct routine){module_of(glossary, facts.language, facts.module),
                                g_ref_string_new_intern(facts.name),
                                g_ref_string_new_intern(facts.file ? facts.file : ""),
                                facts.start_line, g_hash_table_size(glossary->routines) + 1};
    const struct routine *known = g_hash_table_lookup(glossary->routines, routine);
    if (known) {
        free_routine(routine);
        return known;
    }
    glossary_charge(glossary, ROUTINE_BYTES + strlen(routine->name) + strlen(routine->file));
    g_hash_table_add(glossary->routines, routine);
    return routine;
}

uint32_t routine_number(const struct routine *routine)
{
    return routine->number;
}

uint32_t routine_start_line(const struct routine *routine)
{
    return routine->start_line;
}

struct site *glossary_site(struct glossary *glossary, const struct routine *routine, uint32_t line)
{
    struct site *site = module_site(routine->module, (uint64_t)routine->number << 32 | line);
    if (!site->name) {
        site->name = site_name_of_line(
            (struct site_line){routine->name, routine->file, line, routine->start_line});
        glossary_charge(glossary, SITE_BYTES);
    }
    return site;
}

struct site *glossary_unnamed(struct glossary *glossary, const char *language)
{
    return module_site(module_of(glossary, language, NULL), 0);
}
