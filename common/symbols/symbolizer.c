#include "symbols/symbolizer.h"

#include "object/function_index.h"
#include "object/go_table.h"
#include "symbols/code_trace.h"
#include "symbols/debug_link.h"
#include "symbols/demangle.h"
#include "symbols/mini_debug.h"
#include "symbols/plt_table.h"

enum {
    STUB_BYTES = 16
};

struct symbolizer {
    struct symbolizer_files files; /* most_dwarf_bytes is 0 once there is none left to read */
    /* Of the mapped file, if there is one: */
    struct elf_image *image;
    struct section_table *sections;
    struct mini_debug *mini;
    struct go_table *go;
    struct plt_table *plt;
    struct function_index *functions; /* this and the next are made when first needed */
    struct machine_code *code;

    struct section_table *debug;
    struct symbol_table *symbols;
    struct dwarf_index *dwarf;
    char *problem;
    bool has_stopped;
};

static void note(struct symbolizer *symbolizer, const char *what, const struct error *why)
{
    if (!symbolizer->problem)
        symbolizer->problem = why ? g_strdup_printf("%s: %s", what, why->cause) : g_strdup(what);
}

/* A tool that moves code, such as prelink or BOLT, may leave the build ID as it was. */
static bool has_same_layout(const struct section_table *file, const struct section_table *debug,
                            struct error *err)
{
    struct section ours;
    struct section theirs;
    return !section_table_find(file, ".text", &ours) ||
           !section_table_find(debug, ".text", &theirs) ||
           (ours.address == theirs.address && ours.size == theirs.size) ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "its code is laid out differently");
}

/* Takes over the link. */
static struct section_table *follow(struct debug_link *taken, int fd, struct error *err)
{
    OWNED(debug_link) link = taken;
    if (!link)
        error_set(err, ERROR_MALFORMED, 0, NULL, "nothing links to it");
    return link && debug_link_check(link, fd, err) ? section_table_new(fd, err) : NULL;
}

static void add_debug_file(struct symbolizer *symbolizer, const struct symbolizer_files *files)
{
    struct error why;
    OWNED(section_table) debug = follow(debug_link_to_debug_file(files->fd), files->debug_fd, &why);
    if (debug && has_same_layout(symbolizer->sections, debug, &why))
        symbolizer->debug = MOVE(debug);
    else
        note(symbolizer, "its debug file was refused", &why);
}

static void load_symbols(struct symbolizer *symbolizer)
{
    struct error why;
    symbolizer->symbols = symbol_table_new_empty();
    if (symbolizer->sections) {
        if (!symbol_table_add(symbolizer->symbols, elf_image_handle(symbolizer->image), &why))
            note(symbolizer, why.cause, NULL);
        symbolizer->mini = mini_debug_new(symbolizer->sections, &why);
        if (symbolizer->mini
                ? !symbol_table_add(symbolizer->symbols, mini_debug_handle(symbolizer->mini), &why)
                : why.kind != ERROR_NOT_FOUND)
            note(symbolizer, why.cause, NULL);
    }
    if (symbolizer->debug &&
        !symbol_table_add(symbolizer->symbols, section_table_handle(symbolizer->debug), &why))
        note(symbolizer, "its debug file cannot be read", &why);
}

static bool has_dwarf(const struct section_table *table)
{
    struct section info;
    return table && section_table_find(table, ".debug_info", &info) && section_has_bytes(&info);
}

static void load_dwarf(struct symbolizer *symbolizer)
{
    const struct symbolizer_files files = symbolizer->files;
    symbolizer->files.most_dwarf_bytes = 0;
    bool is_apart = has_dwarf(symbolizer->debug);
    if (!is_apart && !has_dwarf(symbolizer->sections))
        return;

    struct error why;
    OWNED(debug_link) alt_link = debug_link_to_alt_file(is_apart ? files.debug_fd : files.fd);
    OWNED(section_table) alt = NULL;
    if (alt_link && files.alt_fd < 0)
        note(symbolizer, "its dwz file was not found", NULL);
    else if (alt_link && !(alt = follow(MOVE(alt_link), files.alt_fd, &why)))
        note(symbolizer, "its dwz file was refused", &why);

    struct dwarf_sources sources = {
        .main = is_apart ? symbolizer->debug : symbolizer->sections,
        .alt = alt,
        .open_split = files.open_split,
        .context = files.context,
        .most_bytes = files.most_dwarf_bytes,
        .shelf = files.shelf,
    };
    symbolizer->dwarf = dwarf_index_new(&sources, &why);
    if (!symbolizer->dwarf)
        note(symbolizer, "its DWARF cannot be read", &why);
}

static void load_tables(struct symbolizer *symbolizer)
{
    load_symbols(symbolizer);
    if (!symbolizer->sections)
        return;
    symbolizer->go = go_table_new(symbolizer->image);
    symbolizer->plt = plt_table_new(symbolizer->image, symbolizer->sections, symbolizer->symbols);
}

struct symbolizer *symbolizer_new(const struct symbolizer_files *files, struct error *err)
{
    OWNED(symbolizer) symbolizer = g_new0(struct symbolizer, 1);
    symbolizer->files = *files;
    if (files->fd >= 0) {
        symbolizer->image = elf_image_new(files->fd, err);
        symbolizer->sections = symbolizer->image ? section_table_new(files->fd, err) : NULL;
        if (symbolizer->sections && files->debug_fd >= 0)
            add_debug_file(symbolizer, files);
    } else {
        symbolizer->debug = section_table_new(files->debug_fd, err);
    }
    if (!symbolizer->sections && !symbolizer->debug)
        return NULL;
    load_tables(symbolizer);
    return MOVE(symbolizer);
}

struct symbolizer *symbolizer_new_around(int fd, uint64_t offset, size_t most_dwarf_bytes,
                                         struct error *err)
{
    OWNED(symbolizer) symbolizer = g_new0(struct symbolizer, 1);
    symbolizer->files = (struct symbolizer_files){-1, -1, -1, .most_dwarf_bytes = most_dwarf_bytes};
    symbolizer->image = elf_image_new_around(fd, offset, err);
    if (symbolizer->image)
        symbolizer->sections =
            section_table_new_in_memory(elf_image_handle(symbolizer->image), err);
    if (!symbolizer->sections)
        return NULL;
    load_tables(symbolizer);
    return MOVE(symbolizer);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    dwarf_index_free(symbolizer->dwarf);
    plt_table_free(symbolizer->plt);
    go_table_free(symbolizer->go);
    function_index_free(symbolizer->functions);
    machine_code_free(symbolizer->code);
    symbol_table_free(symbolizer->symbols);
    mini_debug_free(symbolizer->mini);
    section_table_free(symbolizer->debug);
    section_table_free(symbolizer->sections);
    elf_image_free(symbolizer->image);
    g_free(symbolizer->problem);
    g_free(symbolizer);
}

bool symbolizer_address_of(const struct symbolizer *symbolizer, uint64_t offset, uint64_t *address)
{
    return symbolizer->image && elf_image_address_of(symbolizer->image, offset, address);
}

bool symbolizer_has_code_at(const struct symbolizer *symbolizer, uint64_t offset)
{
    return symbolizer->image && elf_image_has_code_at(symbolizer->image, offset);
}

void symbolizer_stop_reading(struct symbolizer *symbolizer)
{
    if (symbolizer->go)
        note(symbolizer, "it was overwritten while in use", NULL);
    go_table_free(MOVE(symbolizer->go));
    plt_table_free(MOVE(symbolizer->plt));
    symbolizer->files.most_dwarf_bytes = 0;
    symbolizer->has_stopped = true;
}

bool symbolizer_function_start(struct symbolizer *symbolizer, uint64_t address, uint64_t *start)
{
    if (symbolizer->has_stopped)
        return false;
    if (symbolizer->image && !symbolizer->functions)
        symbolizer->functions = function_index_new(symbolizer->image);
    return symbolizer->functions && function_index_find(symbolizer->functions, address, start);
}

static bool find_stated_bounds(const struct symbolizer *symbolizer, uint64_t address,
                               uint64_t *start, uint64_t *end)
{
    return symbol_table_bounds(symbolizer->symbols, address, start, end) ||
           (symbolizer->go && go_table_bounds(symbolizer->go, address, start, end));
}

bool symbolizer_function_bounds(struct symbolizer *symbolizer, uint64_t address, uint64_t *start,
                                uint64_t *end)
{
    if (find_stated_bounds(symbolizer, address, start, end))
        return true;
    if (symbolizer->plt && plt_table_find(symbolizer->plt, address)) {
        *start = address - address % STUB_BYTES;
        *end = *start + STUB_BYTES;
        return true;
    }
    if (!symbolizer_function_start(symbolizer, address, start))
        return false;
    *end = function_index_next(symbolizer->functions, address);
    return true;
}

bool symbolizer_sure_bounds(struct symbolizer *symbolizer, uint64_t address, uint64_t *start,
                            uint64_t *end)
{
    return find_stated_bounds(symbolizer, address, start, end) ||
           (symbolizer_function_bounds(symbolizer, address, start, end) && symbolizer->functions &&
            function_index_is_sure(symbolizer->functions, address));
}

const struct elf_image *symbolizer_image(const struct symbolizer *symbolizer)
{
    return symbolizer->has_stopped ? NULL : symbolizer->image;
}

static bool find_in_go(const struct symbolizer *symbolizer, uint64_t address, GArray *frames)
{
    g_autoptr(GArray) found = symbolizer->go ? go_table_frames(symbolizer->go, address) : NULL;
    for (guint i = 0; found && i < found->len; i++) {
        struct go_frame *go = &g_array_index(found, struct go_frame, i);
        struct source_frame frame = {MOVE(go->function), MOVE(go->file), go->line, go->start_line};
        g_array_append_val(frames, frame);
    }
    return frames->len;
}

static bool find_stub(struct symbolizer *symbolizer, uint64_t address, GArray *frames)
{
    const char *target = symbolizer->plt ? plt_table_find(symbolizer->plt, address) : NULL;
    if (!target)
        return false;
    g_autofree char *readable = demangle(target);
    struct source_frame frame = {.function = g_strconcat(readable, "@plt", NULL)};
    g_array_append_val(frames, frame);
    return true;
}

static const char *find_symbol_with_no_size(struct symbolizer *symbolizer, uint64_t address)
{
    uint64_t start = 0;
    const char *name = symbol_table_open_ended(symbolizer->symbols, address, &start);
    if (!name || !symbolizer->image || symbolizer->has_stopped ||
        !elf_image_architecture(symbolizer->image))
        return NULL;
    if (!symbolizer->code)
        symbolizer->code = machine_code_new(symbolizer->image);
    return code_trace_reaches(symbolizer->code, start, address) ? name : NULL;
}

/* The outermost frame goes by its symbol, so that a function has one name with or without DWARF. */
static void find_function(struct symbolizer *symbolizer, uint64_t address, GArray *frames)
{
    if (symbolizer->files.most_dwarf_bytes) /* not sooner: a Go program may never need it */
        load_dwarf(symbolizer);
    if (symbolizer->dwarf) {
        dwarf_index_find(symbolizer->dwarf, address, frames);
        if (dwarf_index_is_damaged(symbolizer->dwarf))
            note(symbolizer, "its DWARF is damaged", NULL);
    }
    if (!frames->len)
        g_array_append_val(frames, (struct source_frame){0});
    struct source_frame *outermost = &g_array_index(frames, struct source_frame, frames->len - 1);
    const char *symbol = symbol_table_find(symbolizer->symbols, address);
    if (!symbol && !outermost->function)
        symbol = find_symbol_with_no_size(symbolizer, address);
    if (symbol) {
        g_free(outermost->function);
        outermost->function = demangle(symbol);
    }
    /* Inlined calls with no holder would seem to have been made by the holder's caller. */
    if (!outermost->function)
        g_array_set_size(frames, 0);
}

GArray *symbolizer_find(struct symbolizer *symbolizer, uint64_t address)
{
    GArray *frames = source_frames_new();
    if (!find_in_go(symbolizer, address, frames) && !find_stub(symbolizer, address, frames))
        find_function(symbolizer, address, frames);
    for (guint i = frames->len; i-- > 0;) {
        const char *function = g_array_index(frames, struct source_frame, i).function;
        if (!function || !*function)
            g_array_remove_index(frames, i);
    }
    return frames;
}

char *symbolizer_callee(struct symbolizer *symbolizer, uint64_t address)
{
    const char *symbol = symbol_table_starting_at(symbolizer->symbols, address);
    if (symbol)
        return demangle(symbol);
    g_autoptr(GArray) frames = source_frames_new();
    uint64_t start = 0;
    uint64_t end;
    if (symbolizer->go && go_table_bounds(symbolizer->go, address, &start, &end) &&
        start == address)
        find_in_go(symbolizer, address, frames);
    else
        find_stub(symbolizer, address, frames);
    return frames->len ? MOVE(g_array_index(frames, struct source_frame, frames->len - 1).function)
                       : NULL;
}

void symbolizer_visit(const struct symbolizer *symbolizer, symbol_visit_fn *visit, void *context)
{
    if (symbolizer->has_stopped)
        return;
    if (symbolizer->go)
        go_table_visit(symbolizer->go, visit, context);
    if (symbolizer->image)
        symbol_table_visit(elf_image_handle(symbolizer->image), visit, context);
    if (symbolizer->mini)
        symbol_table_visit(mini_debug_handle(symbolizer->mini), visit, context);
    if (symbolizer->debug)
        symbol_table_visit(section_table_handle(symbolizer->debug), visit, context);
}

bool symbolizer_is_go(const struct symbolizer *symbolizer, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    return symbolizer->go && go_table_bounds(symbolizer->go, address, &start, &end);
}

GArray *symbolizer_find_inlinings(struct symbolizer *symbolizer, const char *name,
                                  uint64_t deadline_ns)
{
    if (symbolizer->files.most_dwarf_bytes)
        load_dwarf(symbolizer);
    return symbolizer->dwarf ? dwarf_index_find_inlinings(symbolizer->dwarf, name, deadline_ns)
                             : g_array_new(false, false, sizeof(uint64_t));
}

const char *symbolizer_problem(const struct symbolizer *symbolizer)
{
    return symbolizer->problem;
}

size_t symbolizer_dwarf_bytes(const struct symbolizer *symbolizer)
{
    return symbolizer->dwarf ? dwarf_index_size(symbolizer->dwarf) : 0;
}
