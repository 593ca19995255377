#include "namer/name_source.h"

#include "object/function_index.h"
#include "object/symbol_table.h"
#include "symbols/demangle.h"
#include "symbols/kernel_symbols.h"

struct name_source {
    int fd;
    struct kernel_symbols *kernel;
    struct elf_image *image;
    struct symbol_table *symbols;
    struct function_index *functions; /* loaded at the first address with no symbol */
};

struct name_source *name_source_new(int fd, bool kernel, struct error *err)
{
    OWNED(name_source) source = g_new0(struct name_source, 1);
    source->fd = fd;
    if (kernel)
        source->kernel = kernel_symbols_new(fd, err);
    else
        source->image = elf_image_new(fd, err);
    if (source->image)
        source->symbols = symbol_table_new(source->image);
    return source->kernel || source->image ? MOVE(source) : NULL;
}

void name_source_free(struct name_source *source)
{
    if (!source)
        return;
    function_index_free(source->functions);
    symbol_table_free(source->symbols);
    elf_image_free(source->image);
    kernel_symbols_free(source->kernel);
    fd_close(&source->fd);
    g_free(source);
}

char *name_source_find(struct name_source *source, uint64_t offset, uint64_t *function_offset)
{
    if (source->kernel)
        return g_strdup(kernel_symbols_find(source->kernel, offset));

    uint64_t address;
    if (!elf_image_address_of(source->image, offset, &address))
        return NULL;
    const char *symbol = symbol_table_find(source->symbols, address);
    if (symbol)
        return demangle(symbol);

    if (!source->functions)
        source->functions = function_index_new(source->image);
    uint64_t start;
    if (function_index_find(source->functions, address, &start) && address - start <= offset)
        *function_offset = offset - (address - start);
    return NULL;
}
