#include "analysis/function_table.h"

#include <inttypes.h>
#include <string.h>

struct function_table {
    const struct profile *profile;
    GPtrArray *functions;
    GHashTable *numbers; /* an index plus one, by function */
    GArray *indexes;     /* those of all locations, one after another */
    uint32_t *starts;    /* where each location's begin there */
};

/* A named function is the same one after a rebuild. An offset is not. */
static gboolean same_function(const void *left, const void *right)
{
    const struct function *a = left;
    const struct function *b = right;
    if (a->kind != b->kind || a->name != b->name || a->is_named != b->is_named)
        return false;
    return !function_is_code(a) || (a->module->path == b->module->path &&
                                    (a->is_named || a->module->build_id == b->module->build_id));
}

static guint hash_function(const void *function)
{
    return g_direct_hash(((const struct function *)function)->name);
}

static uint32_t intern(struct function_table *table, struct function function)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(table->numbers, &function));
    if (!number) {
        struct function *kept = g_memdup2(&function, sizeof function);
        g_ptr_array_add(table->functions, kept);
        number = table->functions->len;
        g_hash_table_insert(table->numbers, kept, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

static const char *stand_in_name(const struct profile *profile,
                                 const struct profile_location *location)
{
    const struct profile_module *module = profile_module(profile, location->module);
    const char *base = basename(module->path);
    uint64_t offset = location->function_offset ? location->function_offset : location->offset;
    bool has_offset = offset || module->kind == PCD__MODULE__KIND__FILE;
    g_autofree char *name =
        has_offset ? g_strdup_printf("%s+0x%" PRIx64, base, offset) : g_strdup(base);
    return profile_string(profile, name);
}

static void add_location(struct function_table *table, const struct profile_location *location)
{
    const struct profile_module *module = profile_module(table->profile, location->module);
    for (uint32_t i = 0; i < MAX(location->n_lines, 1); i++) {
        const struct profile_line *line =
            location->n_lines ? profile_line(table->profile, location->first_line + i) : NULL;
        bool is_named = line && *line->function;
        uint32_t index = intern(
            table,
            (struct function){
                .kind = module->kind == PCD__MODULE__KIND__KERNEL ? FUNCTION_KERNEL : FUNCTION_USER,
                .name = is_named ? line->function : stand_in_name(table->profile, location),
                .is_named = is_named,
                .module = module,
                .file = "",
            });
        struct function *function = function_table_get(table, index);
        function->has_own_frame |= i + 1 >= location->n_lines;
        if (line && !*function->file)
            function->file = line->file;
        g_array_append_val(table->indexes, index);
    }
}

struct function_table *function_table_new(const struct profile *profile)
{
    struct function_table *table = g_new0(struct function_table, 1);
    table->profile = profile;
    table->functions = g_ptr_array_new_with_free_func(g_free);
    table->numbers = g_hash_table_new(hash_function, same_function);
    table->indexes = g_array_new(false, false, sizeof(uint32_t));
    table->starts = g_new0(uint32_t, profile->locations->len + 1);
    for (guint i = 0; i < profile->locations->len; i++) {
        add_location(table, profile_location(profile, i));
        table->starts[i + 1] = table->indexes->len;
    }
    return table;
}

void function_table_free(struct function_table *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->numbers);
    g_ptr_array_unref(table->functions);
    g_array_unref(table->indexes);
    g_free(table->starts);
    g_free(table);
}

size_t function_table_size(const struct function_table *table)
{
    return table->functions->len;
}

struct function *function_table_get(const struct function_table *table, size_t index)
{
    return table->functions->pdata[index];
}

uint32_t function_table_group(struct function_table *table, enum function_kind kind,
                              const char *name)
{
    return intern(table, (struct function){.kind = kind,
                                           .name = profile_string(table->profile, name),
                                           .is_named = true,
                                           .file = ""});
}

const uint32_t *function_table_at(const struct function_table *table, uint32_t location,
                                  size_t *count)
{
    *count = table->starts[location + 1] - table->starts[location];
    return &g_array_index(table->indexes, uint32_t, table->starts[location]);
}
