#include "namer/variable_name.h"

#include <inttypes.h>

#include "symbols/demangle.h"

struct search {
    uint64_t address;
    GArray *frames;
};

static void consider(void *context, const char *name, const GElf_Sym *symbol)
{
    const struct search *search = context;
    uint64_t inside = search->address - symbol->st_value;
    if (search->frames->len || GELF_ST_TYPE(symbol->st_info) != STT_OBJECT ||
        inside >= symbol->st_size)
        return;
    g_autofree char *readable = demangle(name);
    struct source_frame frame = {
        .function = inside ? g_strdup_printf("%s+0x%" PRIx64, readable, inside) : MOVE(readable)};
    g_array_append_val(search->frames, frame);
}

GArray *variable_name_find(const struct symbolizer *symbolizer, uint64_t address)
{
    struct search search = {address, source_frames_new()};
    if (symbolizer)
        symbolizer_visit(symbolizer, consider, &search);
    return search.frames;
}
