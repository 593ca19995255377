#include "symbols/dwarf_unit.h"

#include <dwarf.h>

#include "symbols/die_name.h"
#include "symbols/source_frame.h"
#include "symbols/span_index.h"

enum {
    MAX_DEPTH = 256,
    MAX_RANGES = 1 << 20,
};

struct dwarf_unit {
    Dwarf_Die root; /* which has the lines; in a split unit, the skeleton */
    struct split_unit *split;
    Dwarf *entries;    /* where its functions are described */
    GArray *functions; /* a span index of their offsets there */
    GArray *scratch;
    GHashTable *names; /* by the entry that has the name, since finding its scopes is slow */
    GHashTable *scopes;
    bool has_scopes; /* the language does */
    bool damaged;
    /* The lines of discarded code are left counting up from 0, and libdw sorts them in among the
     * true ones. */
    uint64_t lines_doubtful_below;
};

void dwarf_unit_add_spans(Dwarf_Die *die, GArray *spans, uint64_t value)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    ptrdiff_t next = 0;
    for (int i = 0; i < MAX_RANGES && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;
         i++)
        span_index_add(spans, start, end, value);
}

static void add_spans(const struct dwarf_unit *unit, Dwarf_Die *die, GArray *spans)
{
    if (unit->split)
        split_unit_add_spans(unit->split, die, spans, dwarf_dieoffset(die));
    else
        dwarf_unit_add_spans(die, spans, dwarf_dieoffset(die));
}

/* A function may be defined within another, or within a class within another. */
static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

static void list_functions(struct dwarf_unit *unit, Dwarf_Die root)
{
    Dwarf_Die path[MAX_DEPTH];
    int status = dwarf_child(&root, &path[0]);
    for (int depth = status == 0 ? 0 : -1; depth >= 0 && status >= 0;) {
        Dwarf_Die *die = &path[depth];
        int tag = dwarf_tag(die);
        if (tag == DW_TAG_subprogram)
            add_spans(unit, die, unit->functions);
        if (may_hold_functions(tag) && depth + 1 < MAX_DEPTH && dwarf_child(die, die + 1) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && (status = dwarf_siblingof(&path[depth], &path[depth])) > 0)
            depth--;
    }
    unit->damaged = status < 0;
}

static void drop_discarded(struct dwarf_unit *unit, uint64_t code_start)
{
    guint count = 0;
    for (; count < unit->functions->len; count++) {
        const struct span *span = &g_array_index(unit->functions, struct span, count);
        if (span->start >= code_start)
            break;
        unit->lines_doubtful_below = MAX(unit->lines_doubtful_below, span->end);
    }
    g_array_remove_range(unit->functions, 0, count);
}

static bool has_scopes(int language)
{
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Go;
}

struct dwarf_unit *dwarf_unit_new(Dwarf_Die root, struct split_unit *split, uint64_t code_start)
{
    struct dwarf_unit *unit = g_new0(struct dwarf_unit, 1);
    Dwarf_Die top = split ? split_unit_root(split) : root;
    unit->root = root;
    unit->split = split;
    unit->entries = dwarf_cu_getdwarf(top.cu);
    unit->functions = span_index_new();
    unit->scratch = span_index_new();
    unit->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    unit->scopes = die_name_new_memory();
    unit->has_scopes = has_scopes(dwarf_srclang(&top));
    list_functions(unit, top);
    span_index_sort(unit->functions);
    drop_discarded(unit, code_start);
    return unit;
}

void dwarf_unit_free(struct dwarf_unit *unit)
{
    if (!unit)
        return;
    split_unit_free(unit->split);
    g_array_unref(unit->functions);
    g_array_unref(unit->scratch);
    g_hash_table_unref(unit->names);
    g_hash_table_unref(unit->scopes);
    g_free(unit);
}

static bool holds(struct dwarf_unit *unit, Dwarf_Die *die, uint64_t address)
{
    g_array_set_size(unit->scratch, 0);
    add_spans(unit, die, unit->scratch);
    for (guint i = 0; i < unit->scratch->len; i++) {
        const struct span *span = &g_array_index(unit->scratch, struct span, i);
        if (span->start <= address && address < span->end)
            return true;
    }
    return false;
}

/* Appends the calls within a function that were inlined at the address, outermost first. */
static void list_calls(struct dwarf_unit *unit, Dwarf_Die function, uint64_t address, GArray *calls)
{
    Dwarf_Die path[MAX_DEPTH];
    for (int depth = dwarf_child(&function, &path[0]) == 0 ? 0 : -1; depth >= 0;) {
        Dwarf_Die *die = &path[depth];
        int tag = dwarf_tag(die);
        if (tag == DW_TAG_inlined_subroutine && holds(unit, die, address)) {
            g_array_append_val(calls, *die);
            Dwarf_Die call = *die;
            depth = calls->len < MAX_DEPTH && dwarf_child(&call, &path[0]) == 0 ? 0 : -1;
            continue;
        }
        /* Compilers leave blocks without ranges, or with less than what is inlined in them. */
        bool is_block =
            tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (is_block && depth + 1 < MAX_DEPTH && dwarf_child(die, die + 1) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
}

static char *name_of(struct dwarf_unit *unit, Dwarf_Die *die)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &link), &origin))
        origin = *die;
    char *name = NULL;
    if (!g_hash_table_lookup_extended(unit->names, origin.addr, NULL, (void **)&name)) {
        name = die_name(&origin, unit->has_scopes, unit->scopes);
        g_hash_table_insert(unit->names, origin.addr, name);
    }
    return g_strdup(name);
}

static uint32_t start_line_of(Dwarf_Die *die)
{
    int line = 0;
    return dwarf_decl_line(die, &line) == 0 ? (uint32_t)line : 0;
}

static char *whole_path(struct dwarf_unit *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_comp_dir, &attribute));
    if (path && !g_path_is_absolute(path) && folder && g_path_is_absolute(folder))
        return g_build_filename(folder, path, NULL);
    return g_strdup(path);
}

static struct source_frame place_of_address(struct dwarf_unit *unit, uint64_t address)
{
    Dwarf_Lines *lines = NULL;
    size_t n_lines = 0;
    if (address < unit->lines_doubtful_below || !dwarf_hasattr(&unit->root, DW_AT_stmt_list))
        return (struct source_frame){0};
    unit->damaged |= dwarf_getsrclines(&unit->root, &lines, &n_lines) != 0;
    Dwarf_Line *row = dwarf_getsrc_die(&unit->root, address);
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct source_frame){0};
    return (struct source_frame){.file = whole_path(unit, dwarf_linesrc(row, NULL, NULL)),
                                 .line = (uint32_t)line};
}

static struct source_frame place_of_call(struct dwarf_unit *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Half version = 0;
    Dwarf_Files *files = NULL;
    dwarf_cu_info(unit->root.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        (file == 0 && version < 5) || dwarf_getsrcfiles(&unit->root, &files, NULL) != 0)
        return (struct source_frame){0};
    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
    char *path = whole_path(unit, dwarf_filesrc(files, file, NULL, NULL));
    return (struct source_frame){.file = path, .line = path ? (uint32_t)line : 0};
}

bool dwarf_unit_find(struct dwarf_unit *unit, uint64_t address, GArray *frames)
{
    const struct span *span = span_index_find(unit->functions, address);
    Dwarf_Die function;
    bool is_described = span && dwarf_offdie(unit->entries, span->value, &function);
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(Dwarf_Die));
    if (is_described)
        list_calls(unit, function, address, calls);

    struct source_frame frame = place_of_address(unit, address);
    for (guint i = calls->len; i-- > 0;) {
        Dwarf_Die *call = &g_array_index(calls, Dwarf_Die, i);
        frame.function = name_of(unit, call);
        frame.start_line = start_line_of(call);
        g_array_append_val(frames, frame);
        frame = place_of_call(unit, call);
    }
    frame.function = is_described ? name_of(unit, &function) : NULL;
    frame.start_line = is_described ? start_line_of(&function) : 0;
    g_array_append_val(frames, frame);
    return !unit->damaged;
}
