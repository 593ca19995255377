#include "worker/runtimes/v8_functions.h"

#include <inttypes.h>
#include <string.h>

#include "base/sorted.h"

/* What V8 does not list, and is the same in each version that is known. */
enum {
    LAST_FUNCTION_TYPE = 16, /* after the first */
    DEBUG_INFO_SCRIPT = 24,
    SCRIPT_FIRST_LINE = 24,
    SCRIPT_ID = 64,
    SCOPE_N_LOCALS = 24,
    SCOPE_LOCALS = 32,
    MAX_INLINED_LOCAL_NAMES = 75,
};

enum {
    MAX_SOURCE_UNITS = 32 << 20,
    MAX_LINES = 2 << 20,
    SCRIPT_BYTES = 256,
};

struct v8_script {
    char *path;
    int32_t first_line; /* from 0 */
    GArray *line_ends;  /* of uint64_t */
    uint64_t n_units;   /* that have been searched for them; 0 if its source cannot be read */
};

struct v8_functions {
    const struct v8_heap *heap;
    struct glossary *glossary;
    GHashTable *scripts; /* by ID, length and name, since objects move and isolates share IDs */
    /* The last one that was read. Within a look it would read the same. */
    uint64_t last_look;
    uint64_t last_object;
    const struct v8_script *last_script;
};

static void free_script(void *element)
{
    struct v8_script *script = element;
    g_free(script->path);
    if (script->line_ends)
        g_array_unref(script->line_ends);
    g_free(script);
}

struct v8_functions *v8_functions_new(const struct v8_heap *heap, struct glossary *glossary)
{
    struct v8_functions *functions = g_new(struct v8_functions, 1);
    *functions = (struct v8_functions){
        heap, glossary,
        .scripts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_script)};
    return functions;
}

void v8_functions_free(struct v8_functions *functions)
{
    if (functions)
        g_hash_table_unref(functions->scripts);
    g_free(functions);
}

/* ---- Scripts ---- */

struct line_search {
    struct v8_script *script;
    uint16_t last;
};

static void find_line_ends(void *context, const uint16_t *units, size_t count)
{
    struct line_search *search = context;
    GArray *ends = search->script->line_ends;
    for (size_t i = 0; i < count && ends->len < MAX_LINES; i++) {
        uint64_t position = search->script->n_units++;
        if (units[i] == '\n' && search->last == '\r')
            g_array_index(ends, uint64_t, ends->len - 1) = position;
        else if (units[i] == '\n' || units[i] == '\r' || (units[i] | 1) == 0x2029)
            g_array_append_val(ends, position);
        search->last = units[i];
    }
}

static const struct v8_script *read_script(struct v8_functions *f, uint64_t object)
{
    const struct v8_heap *heap = f->heap;
    unsigned n_failures = heap->memory->n_failures;
    uint64_t source = v8_field(heap, object, heap->at->script_source);
    uint64_t naming = v8_field(heap, object, heap->at->script_name);
    g_autofree char *name = v8_string_text(heap, naming);
    if (!name && v8_type(heap, naming) != heap->at->type_oddball) /* it is being moved */
        return NULL;
    const char *path = name && *name ? name : "[eval]";
    path += g_str_has_prefix(path, "file:///") ? strlen("file://") : 0;
    g_autofree char *key =
        g_strdup_printf("%d %" PRId64 " %s", v8_integer(v8_field(heap, object, SCRIPT_ID)),
                        v8_string_length(heap, source), path);
    struct v8_script *script = g_hash_table_lookup(f->scripts, key);
    if (script || heap->memory->n_failures != n_failures)
        return script;

    script = g_new(struct v8_script, 1);
    *script =
        (struct v8_script){g_strdup(path), v8_integer(v8_field(heap, object, SCRIPT_FIRST_LINE)),
                           .line_ends = g_array_new(false, false, sizeof(uint64_t))};
    if (!v8_string_visit(heap, source, MAX_SOURCE_UNITS, find_line_ends,
                         &(struct line_search){.script = script}))
        script->n_units = 0;
    glossary_charge(f->glossary,
                    SCRIPT_BYTES + 2 * strlen(key) + script->line_ends->len * sizeof(uint64_t));
    g_hash_table_insert(f->scripts, MOVE(key), script);
    return script;
}

static const struct v8_script *find_script(struct v8_functions *f, uint64_t object)
{
    uint64_t look = memory_cache_look(f->heap->memory->cache);
    if (f->last_look != look || f->last_object != object || !f->last_script)
        f->last_script = read_script(f, object);
    f->last_look = look;
    f->last_object = object;
    return f->last_script;
}

static uint32_t line_of(const struct v8_script *script, int64_t position)
{
    if (!script || position < 0 || (uint64_t)position > script->n_units || !script->n_units)
        return 0;
    int64_t before =
        position ? (int64_t)sorted_count_up_to(script->line_ends, (uint64_t)position - 1) : 0;
    return (uint32_t)CLAMP(script->first_line + before + 1, 0, INT32_MAX);
}

/* ---- Functions ---- */

uint64_t v8_shared_of(const struct v8_heap *heap, uint64_t closure)
{
    int type = v8_type(heap, closure) - heap->at->type_function;
    uint64_t shared = type >= 0 && type <= LAST_FUNCTION_TYPE
                          ? v8_field(heap, closure, heap->at->function_shared)
                          : 0;
    return v8_type(heap, shared) == heap->at->type_shared ? shared : 0;
}

/* After its flags comes its number among the functions of its script. */
bool v8_is_builtin(const struct v8_heap *heap, uint64_t shared)
{
    return (int32_t)target_memory_u32(heap->memory,
                                      v8_address(shared, heap->at->shared_flags + 4)) < 0;
}

/* After its locals, a function's scope has its name and that name's slot, then the name that V8
 * has inferred, and then where it starts. Gives the name for g_free, or NULL. */
static char *read_scope(const struct v8_heap *heap, uint64_t scope, int64_t *start)
{
    int64_t n_locals = v8_integer(v8_field(heap, scope, SCOPE_N_LOCALS));
    int64_t at =
        SCOPE_LOCALS + V8_WORD * (n_locals + (n_locals < MAX_INLINED_LOCAL_NAMES ? n_locals : 1));
    uint64_t own = v8_field(heap, scope, at);
    uint64_t next = v8_field(heap, scope, at + INT64_C(2) * V8_WORD);
    *start =
        v8_integer(v8_is_object(next) ? v8_field(heap, scope, at + INT64_C(3) * V8_WORD) : next);
    g_autofree char *name = v8_is_object(own) ? v8_string_text(heap, own) : g_strdup("");
    char *inferred = name && !*name && v8_is_object(next) ? v8_string_text(heap, next) : NULL;
    return inferred ? inferred : MOVE(name);
}

struct v8_function v8_functions_read(struct v8_functions *f, uint64_t shared)
{
    const struct v8_heap *heap = f->heap;
    const struct v8_layout *at = heap->at;
    unsigned n_failures = heap->memory->n_failures;
    if (v8_type(heap, shared) != at->type_shared)
        return (struct v8_function){0};
    int64_t start = -1;
    uint64_t naming = v8_field(heap, shared, at->shared_name);
    g_autofree char *name = v8_type(heap, naming) == at->type_scope
                                ? read_scope(heap, naming, &start)
                            : v8_is_object(naming) ? v8_string_text(heap, naming)
                                                   : g_strdup("");
    uint64_t object = v8_field(heap, shared, at->shared_script);
    bool is_builtin = v8_is_builtin(heap, shared);
    if (!is_builtin && v8_type(heap, object) != at->type_script)
        object = v8_field(heap, object, DEBUG_INFO_SCRIPT);
    if (!name || heap->memory->n_failures != n_failures)
        return (struct v8_function){0};
    const struct v8_script *script =
        v8_type(heap, object) == at->type_script ? find_script(f, object) : NULL;
    if (!script && !is_builtin)
        return (struct v8_function){0};

    const char *path = script ? script->path : NULL;
    uint32_t line = line_of(script, start);
    if (!*name) { /* a script may have many */
        g_free(name);
        name = path ? g_strdup_printf("(anonymous %s:%u)", basename(path), line)
                    : g_strdup("(anonymous)");
    }
    return (struct v8_function){
        glossary_routine(f->glossary, (struct routine_facts){V8_LANGUAGE, path, name, path, line}),
        script};
}

struct site *v8_functions_site(struct v8_functions *f, struct v8_function function,
                               int64_t position)
{
    if (!function.routine)
        return glossary_unnamed(f->glossary, V8_LANGUAGE);
    return glossary_site(f->glossary, function.routine,
                         position < 0 ? routine_start_line(function.routine)
                                      : line_of(function.script, position));
}
