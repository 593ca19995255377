#include "diff/matching.h"

#include <string.h>

#include "diff/stable_name.h"

enum {
    BOTH_SIDES = 1 << SIDE_BASE | 1 << SIDE_NEW
};

/* A function's identity, in rising detail. */
struct identity {
    char *name;
    char *key;      /* its name, in the kernel or outside it */
    char *full_key; /* and its module */
};

struct matching {
    GStringChunk *strings;
    GHashTable *builds;   /* in how many runs each build ID occurs */
    GHashTable *sides;    /* a bit for each side that has this full key */
    GHashTable *n_shared; /* by key: how many of its full keys both sides have */
    GHashTable *numbers;  /* a row plus one */
    size_t n_runs;
};

static void identity_clear(struct identity *identity)
{
    g_free(identity->name);
    g_free(identity->key);
    g_free(identity->full_key);
}
#define OWNED_IDENTITY __attribute__((cleanup(identity_clear))) struct identity

static unsigned number_at(GHashTable *table, const char *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

static void set_number(const struct matching *m, GHashTable *table, const char *key, unsigned n)
{
    g_hash_table_insert(table, g_string_chunk_insert_const(m->strings, key), GUINT_TO_POINTER(n));
}

static bool is_sampled_code(const struct function *function)
{
    return function_is_code(function) && function->total > 0;
}

/* An offset means something only in one build. Otherwise a module's unnamed code is one row. */
static char *name_of(const struct matching *m, const struct function *function)
{
    g_autofree char *mentioned = stable_name_of_stand_in(function->name);
    if (function->is_named && !mentioned)
        return g_str_has_suffix(function->file, ".go") ? g_strdup(function->name)
                                                       : stable_name_of_function(function->name);
    if (number_at(m->builds, function->module->build_id) == m->n_runs)
        return g_strdup(function->name);
    g_autofree char *module = stable_name_of_module(mentioned ? mentioned : function->name);
    return *module ? g_strdup_printf("[unnamed in %s]", module) : g_strdup("[unnamed]");
}

static struct identity identity_of(const struct matching *m, const struct function *function)
{
    g_autofree char *module = stable_name_of_module(function->module->path);
    struct identity identity = {.name = name_of(m, function)};
    identity.key = g_strconcat(function->kind == FUNCTION_KERNEL ? "k" : "u", identity.name, NULL);
    identity.full_key = g_strconcat("m", module, "/", identity.key, NULL);
    return identity;
}

/* A program may be renamed, and code may move to a library, so the module counts only where both
 * sides have the name in the same several modules. */
static const char *row_key(const struct matching *m, const struct identity *identity)
{
    return number_at(m->n_shared, identity->key) > 1 &&
                   number_at(m->sides, identity->full_key) == BOTH_SIDES
               ? identity->full_key
               : identity->key;
}

static void count_builds(struct matching *m, const struct profile *profile)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < profile->modules->len; i++) {
        const char *id = profile_module(profile, i)->build_id;
        if (*id && g_hash_table_add(seen, (char *)id))
            set_number(m, m->builds, id, number_at(m->builds, id) + 1);
    }
    m->n_runs++;
}

static void note_side(struct matching *m, const struct function *function, enum side side)
{
    OWNED_IDENTITY identity = identity_of(m, function);
    unsigned before = number_at(m->sides, identity.full_key);
    unsigned after = before | 1U << side;
    set_number(m, m->sides, identity.full_key, after);
    if (after == BOTH_SIDES && before != BOTH_SIDES)
        set_number(m, m->n_shared, identity.key, number_at(m->n_shared, identity.key) + 1);
}

static void add_row(struct matching *m, const struct function *function, GArray *rows)
{
    OWNED_IDENTITY identity = identity_of(m, function);
    const char *key = row_key(m, &identity);
    if (number_at(m->numbers, key))
        return;
    struct comparison_row row = {
        .name = g_string_chunk_insert_const(m->strings, identity.name),
        .module = g_string_chunk_insert_const(m->strings, function->module->path),
        .is_kernel = function->kind == FUNCTION_KERNEL,
    };
    set_number(m, m->numbers, key, g_array_append_val(rows, row)->len);
}

/* The new side comes first, so that rows have its paths. */
static void survey(struct matching *m, const struct comparison_request *request, GArray *rows)
{
    for (int side = SIDE_NEW; side >= SIDE_BASE; side--) {
        for (size_t run = 0; run < request->n_runs[side]; run++) {
            const struct function_table *table = request->runs[side][run].analysis->functions;
            for (size_t i = 0; i < function_table_size(table); i++) {
                const struct function *function = function_table_get(table, i);
                if (is_sampled_code(function) && rows)
                    add_row(m, function, rows);
                else if (is_sampled_code(function))
                    note_side(m, function, side);
            }
        }
    }
}

struct matching *matching_new(const struct comparison_request *request, GArray *rows)
{
    struct matching *m = g_new0(struct matching, 1);
    m->strings = g_string_chunk_new(16 << 10);
    m->builds = g_hash_table_new(g_str_hash, g_str_equal);
    m->sides = g_hash_table_new(g_str_hash, g_str_equal);
    m->n_shared = g_hash_table_new(g_str_hash, g_str_equal);
    m->numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (int side = 0; side < N_SIDES; side++)
        for (size_t run = 0; run < request->n_runs[side]; run++)
            count_builds(m, request->runs[side][run].analysis->profile);
    survey(m, request, NULL);
    survey(m, request, rows);
    return m;
}

void matching_free(struct matching *m)
{
    if (!m)
        return;
    g_hash_table_unref(m->builds);
    g_hash_table_unref(m->sides);
    g_hash_table_unref(m->n_shared);
    g_hash_table_unref(m->numbers);
    g_string_chunk_free(m->strings);
    g_free(m);
}

uint32_t *matching_rows(const struct matching *m, const struct analysis *analysis)
{
    uint32_t *rows = g_new(uint32_t, function_table_size(analysis->functions));
    for (size_t i = 0; i < function_table_size(analysis->functions); i++) {
        const struct function *function = function_table_get(analysis->functions, i);
        rows[i] = NO_ROW;
        if (is_sampled_code(function)) {
            OWNED_IDENTITY identity = identity_of(m, function);
            unsigned number = number_at(m->numbers, row_key(m, &identity));
            rows[i] = number ? number - 1 : NO_ROW;
        }
    }
    return rows;
}
