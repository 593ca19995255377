#include "symbols/symbolizer.h"

#include "object/function_index.h"
#include "symbols/debug_link.h"
#include "symbols/demangle.h"
#include "symbols/mini_debug.h"
#include "symbols/plt_table.h"

struct symbolizer {
    /* Of the mapped file, if there is one: */
    struct elf_image *image;
    struct section_table *sections;
    struct mini_debug *mini;
    struct plt_table *plt;
    struct function_index *functions; /* loaded when first needed */

    struct section_table *debug;
    struct symbol_table *symbols;
    struct dwarf_index *dwarf;
    char *problem;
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

static void load_dwarf(struct symbolizer *symbolizer, const struct symbolizer_files *files)
{
    bool is_apart = symbolizer->debug && (files->fd < 0 || debug_link_has_dwarf(files->debug_fd));
    struct error why;
    OWNED(debug_link) alt_link = debug_link_to_alt_file(is_apart ? files->debug_fd : files->fd);
    OWNED(section_table) alt = NULL;
    if (alt_link && files->alt_fd < 0)
        note(symbolizer, "its dwz file was not found", NULL);
    else if (alt_link && !(alt = follow(MOVE(alt_link), files->alt_fd, &why)))
        note(symbolizer, "its dwz file was refused", &why);

    struct dwarf_sources sources = {
        .main = is_apart ? symbolizer->debug : symbolizer->sections,
        .alt = alt,
        .open_split = files->open_split,
        .context = files->context,
        .most_bytes = files->most_dwarf_bytes,
    };
    if (!debug_link_has_dwarf(is_apart ? files->debug_fd : files->fd))
        return;
    symbolizer->dwarf = dwarf_index_new(&sources, &why);
    if (!symbolizer->dwarf)
        note(symbolizer, "its DWARF cannot be read", &why);
}

struct symbolizer *symbolizer_new(const struct symbolizer_files *files, struct error *err)
{
    OWNED(symbolizer) symbolizer = g_new0(struct symbolizer, 1);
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
    load_symbols(symbolizer);
    if (files->most_dwarf_bytes)
        load_dwarf(symbolizer, files);
    if (symbolizer->sections)
        symbolizer->plt =
            plt_table_new(symbolizer->image, symbolizer->sections, symbolizer->symbols);
    return MOVE(symbolizer);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    dwarf_index_free(symbolizer->dwarf);
    plt_table_free(symbolizer->plt);
    function_index_free(symbolizer->functions);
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

bool symbolizer_function_start(struct symbolizer *symbolizer, uint64_t address, uint64_t *start)
{
    if (symbolizer->image && !symbolizer->functions)
        symbolizer->functions = function_index_new(symbolizer->image);
    return symbolizer->functions && function_index_find(symbolizer->functions, address, start);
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

/* The outermost frame goes by its symbol, so that a function has one name with or without DWARF. */
static void find_function(struct symbolizer *symbolizer, uint64_t address, GArray *frames)
{
    if (symbolizer->dwarf) {
        dwarf_index_find(symbolizer->dwarf, address, frames);
        if (dwarf_index_is_damaged(symbolizer->dwarf))
            note(symbolizer, "its DWARF is damaged", NULL);
    }
    if (!frames->len)
        g_array_append_val(frames, (struct source_frame){0});
    struct source_frame *outermost = &g_array_index(frames, struct source_frame, frames->len - 1);
    const char *symbol = symbol_table_find(symbolizer->symbols, address);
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
    if (!find_stub(symbolizer, address, frames))
        find_function(symbolizer, address, frames);
    for (guint i = frames->len; i-- > 0;) {
        const char *function = g_array_index(frames, struct source_frame, i).function;
        if (!function || !*function)
            g_array_remove_index(frames, i);
    }
    return frames;
}

const char *symbolizer_problem(const struct symbolizer *symbolizer)
{
    return symbolizer->problem;
}

size_t symbolizer_dwarf_bytes(const struct symbolizer *symbolizer)
{
    return symbolizer->dwarf ? dwarf_index_size(symbolizer->dwarf) : 0;
}
