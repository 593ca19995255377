#include "namer/name_source.h"

#include "ipc/bounds.h"
#include "namer/piece_code.h"
#include "namer/variable_name.h"
#include "symbols/kernel_symbols.h"
#include "symbols/symbolizer.h"

enum {
    /* Each search for an image inside the file reads much, and may keep much. */
    MAX_SEARCHES = 16,
};

struct name_source {
    int fds[NAME_SOURCE_N_FDS];
    struct kernel_symbols *kernel;
    GPtrArray *images; /* of struct symbolizer */
    size_t most_dwarf_bytes;
    unsigned n_searches;
};

struct name_source *name_source_new(int fds[NAME_SOURCE_N_FDS], bool kernel,
                                    size_t most_dwarf_bytes, GPtrArray *shelf, struct error *err)
{
    OWNED(name_source) source = g_new0(struct name_source, 1);
    for (size_t i = 0; i < NAME_SOURCE_N_FDS; i++)
        source->fds[i] = MOVE_FD(fds[i]);
    source->images = g_ptr_array_new_with_free_func((GDestroyNotify)symbolizer_free);
    source->most_dwarf_bytes = most_dwarf_bytes;
    if (kernel) {
        source->kernel = kernel_symbols_new(source->fds[NAME_SOURCE_FILE], err);
        return source->kernel ? MOVE(source) : NULL;
    }
    struct symbolizer_files files = {
        .fd = source->fds[NAME_SOURCE_FILE],
        .debug_fd = source->fds[NAME_SOURCE_DEBUG],
        .alt_fd = source->fds[NAME_SOURCE_ALT],
        .most_dwarf_bytes = most_dwarf_bytes,
        .shelf = shelf,
    };
    if (files.fd < 0) {
        error_set(err, ERROR_LIMIT, 0, NULL,
                  "pcd's namer has too many files open (its limit is `worker-files`)");
        return NULL;
    }
    struct error may_be_an_archive;
    struct symbolizer *whole = symbolizer_new(&files, &may_be_an_archive);
    if (whole)
        g_ptr_array_add(source->images, whole);
    return MOVE(source);
}

void name_source_free(struct name_source *source)
{
    if (!source)
        return;
    g_ptr_array_unref(source->images);
    kernel_symbols_free(source->kernel);
    for (size_t i = 0; i < NAME_SOURCE_N_FDS; i++)
        fd_close(&source->fds[i]);
    g_free(source);
}

static struct symbolizer *image_at(struct name_source *source, uint64_t offset)
{
    for (guint i = 0; i < source->images->len; i++)
        if (symbolizer_has_code_at(source->images->pdata[i], offset))
            return source->images->pdata[i];
    if (source->n_searches == MAX_SEARCHES)
        return NULL;
    source->n_searches++;
    struct error none_there;
    struct symbolizer *inner =
        symbolizer_new_around(source->fds[NAME_SOURCE_FILE], offset,
                              source->most_dwarf_bytes / MAX_SEARCHES, &none_there);
    if (inner)
        g_ptr_array_add(source->images, inner);
    return inner;
}

static GArray *find_in_kernel(const struct name_source *source, uint64_t address)
{
    GArray *frames = source_frames_new();
    struct source_frame frame = {.function =
                                     g_strdup(kernel_symbols_find(source->kernel, address))};
    if (frame.function)
        g_array_append_val(frames, frame);
    return frames;
}

struct symbolizer *name_source_whole(const struct name_source *source)
{
    return source->images->len ? source->images->pdata[0] : NULL;
}

GArray *name_source_find(struct name_source *source, uint64_t offset, uint64_t *function_offset)
{
    if (source->kernel)
        return find_in_kernel(source, offset);
    if (offset & NAME_OF_DATA)
        return variable_name_find(name_source_whole(source), offset & ~NAME_OF_DATA);
    struct symbolizer *image = image_at(source, offset);
    uint64_t address;
    if (!image || !symbolizer_address_of(image, offset, &address))
        return source_frames_new();
    GArray *frames = symbolizer_find(image, address);
    uint64_t start;
    if (!frames->len && symbolizer_function_start(image, address, &start) &&
        address - start <= offset)
        *function_offset = offset - (address - start);
    return frames;
}

Ipc__Piece name_source_piece(struct name_source *source, uint64_t offset)
{
    struct symbolizer *image =
        source->kernel || offset & NAME_OF_DATA ? NULL : image_at(source, offset);
    return image ? piece_around(image, offset) : (Ipc__Piece)IPC__PIECE__INIT;
}

Ipc__PieceCode *name_source_code(struct name_source *source, const Ipc__Piece *piece)
{
    return piece_code_read(source->kernel ? NULL : image_at(source, piece->offset), piece);
}

void name_source_stop_reading(struct name_source *source)
{
    source->n_searches = MAX_SEARCHES;
    for (guint i = 0; i < source->images->len; i++)
        symbolizer_stop_reading(source->images->pdata[i]);
}

const char *name_source_problem(const struct name_source *source)
{
    const char *problem = NULL;
    for (guint i = 0; !problem && i < source->images->len; i++)
        problem = symbolizer_problem(source->images->pdata[i]);
    return problem;
}

size_t name_source_dwarf_bytes(const struct name_source *source)
{
    size_t bytes = 0;
    for (guint i = 0; i < source->images->len; i++)
        bytes += symbolizer_dwarf_bytes(source->images->pdata[i]);
    return bytes;
}
