#include "object/go_table.h"

#include "base/cursor.h"
#include "object/go_module.h"

enum {
    MAX_TEXT_BYTES = 4096,
    MAX_VALUE_TABLE_BYTES = 256 << 10,
    MAX_INLINE_DEPTH = 100,
    /* How much is looked at to tell which base the inlining trees count from. */
    N_TREES_CHECKED = 16,
    MAX_FUNCTIONS_CHECKED = 1024,
    /* The runtime's own numbers. */
    VALUES_INLINE_INDEX = 2,
    DATA_INLINE_TREE = 3,
    FLAG_WRITES_SP = 2,
};

struct go_table {
    const struct elf_image *image;
    struct go_module module;
    bool has_data_base;
    uint64_t data_base;
};

/* A function's record. Its value tables are offsets, with 0 for none. */
struct function {
    uint64_t entry;
    uint64_t end;
    uint32_t name;
    uint32_t sp_values;
    uint32_t file_values;
    uint32_t line_values;
    uint32_t first_file;
    uint32_t start_line;
    uint8_t flags;
    uint32_t n_value_tables;
    uint8_t n_data;
    uint64_t value_tables; /* the address of their offsets, which those of its data follow */
};

/* A call that was inlined. */
struct inlined {
    uint32_t name;
    uint64_t call; /* an address that has the caller's file, line and place in the tree */
    uint32_t start_line;
};

static bool read_number(const struct go_table *table, uint64_t address, size_t width,
                        uint64_t *number)
{
    *number = 0;
    return elf_image_read(table->image, address, number, width);
}

/* NULL unless a whole string starts at this offset of the part that ends at `end`. */
static char *read_text(const struct go_table *table, uint64_t start, uint64_t end, uint64_t offset)
{
    char bytes[1 + MAX_TEXT_BYTES];
    if (offset >= end - start)
        return NULL;
    size_t size = elf_image_read_some(table->image, start + offset - 1, bytes,
                                      MIN(sizeof bytes, end - start - offset + 1));
    if (size < 2 || (offset && bytes[0]) || !bytes[1])
        return NULL;
    /* The names of generic functions can be longer, and are still true when cut. */
    return g_strndup(bytes + 1, strnlen(bytes + 1, size - 1));
}

static char *read_name(const struct go_table *table, uint32_t offset)
{
    return read_text(table, table->module.names, table->module.units, offset);
}

static size_t entry_bytes(const struct go_module *module)
{
    return module->layout == GO_1_16 ? module->word_bytes : sizeof(uint32_t);
}

static bool read_entry(const struct go_table *table, uint64_t index, uint64_t *entry)
{
    size_t width = entry_bytes(&table->module);
    bool ok = read_number(table, table->module.functions + index * 2 * width, width, entry);
    *entry += table->module.text;
    return ok;
}

static bool read_function(const struct go_table *table, uint64_t index, struct function *function)
{
    const struct go_module *module = &table->module;
    size_t width = entry_bytes(module);
    uint8_t bytes[48];
    struct cursor c =
        cursor_over(bytes, elf_image_read_some(table->image, module->functions + index * 2 * width,
                                               bytes, 3 * width));
    function->entry = module->text + cursor_number(&c, width);
    uint64_t record = module->functions + cursor_number(&c, width);
    function->end = module->text + cursor_number(&c, width);
    if (c.overrun)
        return false;

    size_t size = elf_image_read_some(table->image, record, bytes, sizeof bytes);
    c = cursor_over(bytes, size);
    uint64_t entry = module->text + cursor_number(&c, width);
    function->name = cursor_u32(&c);
    cursor_take(&c, 2, sizeof(uint32_t)); /* arguments, deferreturn */
    function->sp_values = cursor_u32(&c);
    function->file_values = cursor_u32(&c);
    function->line_values = cursor_u32(&c);
    function->n_value_tables = cursor_u32(&c);
    function->first_file = cursor_u32(&c);
    function->start_line = module->layout == GO_1_20 ? cursor_u32(&c) : 0;
    cursor_u8(&c);
    function->flags = cursor_u8(&c);
    cursor_u8(&c);
    function->n_data = cursor_u8(&c);
    function->value_tables = record + size - c.left;
    return !c.overrun && entry == function->entry && entry < function->end;
}

static bool find_function(const struct go_table *table, uint64_t address, struct function *function)
{
    uint64_t low = 0;
    for (uint64_t high = table->module.n_functions; high - low > 1;) {
        uint64_t middle = (low + high) / 2;
        uint64_t entry;
        if (!read_entry(table, middle, &entry))
            return false;
        *(entry <= address ? &low : &high) = middle;
    }
    return read_function(table, low, function) && function->entry <= address &&
           address < function->end;
}

static uint32_t take_varint(struct cursor *c)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = cursor_u8(c);
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    c->overrun = true;
    return 0;
}

/* A value table is a series of changes of value, each with the length of code that it holds for. */
static int32_t decode_value(struct cursor *c, uint64_t distance, unsigned unit)
{
    uint32_t value = UINT32_MAX;
    for (uint64_t covered = 0;;) {
        uint32_t change = take_varint(c);
        if (!change && covered)
            return -1;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        covered += (uint64_t)take_varint(c) * unit;
        if (c->overrun)
            return -1;
        if (distance < covered)
            return (int32_t)value;
    }
}

/* Negative where the table has none. */
static int32_t value_at(const struct go_table *table, const struct function *function,
                        uint32_t values, uint64_t address)
{
    /* Nothing says how long a table is, and nearly all are short. */
    for (size_t size = 256; values && size <= MAX_VALUE_TABLE_BYTES; size *= 4) {
        g_autofree uint8_t *bytes = g_malloc(size);
        size_t n_read =
            elf_image_read_some(table->image, table->module.value_tables + values, bytes, size);
        struct cursor c = cursor_over(bytes, n_read);
        int32_t value =
            decode_value(&c, address - function->entry, table->module.instruction_bytes);
        if (!c.overrun || n_read < size)
            return value;
    }
    return -1;
}

/* The node of the inlining tree that an address belongs to, or a negative number for none. */
static int32_t node_at(const struct go_table *table, const struct function *function,
                       uint64_t address)
{
    uint64_t values;
    if (function->n_value_tables <= VALUES_INLINE_INDEX ||
        !read_number(table, function->value_tables + VALUES_INLINE_INDEX * sizeof(uint32_t),
                     sizeof(uint32_t), &values))
        return -1;
    return value_at(table, function, (uint32_t)values, address);
}

static bool read_inlined(const struct go_table *table, const struct function *function,
                         int32_t node, struct inlined *inlined)
{
    const struct go_module *module = &table->module;
    size_t width = entry_bytes(module);
    uint64_t data = function->value_tables + function->n_value_tables * sizeof(uint32_t);
    uint64_t tree;
    if (!table->has_data_base || function->n_data <= DATA_INLINE_TREE ||
        !read_number(table, data + data % width + DATA_INLINE_TREE * width, width, &tree))
        return false;

    uint8_t bytes[20];
    size_t size = module->layout == GO_1_20 ? 16 : 20;
    uint64_t address = table->data_base + tree + (uint64_t)node * size;
    struct cursor c = cursor_over(bytes, elf_image_read_some(table->image, address, bytes, size));
    cursor_take(&c, module->layout == GO_1_20 ? 1 : 3, sizeof(uint32_t));
    inlined->name = cursor_u32(&c);
    inlined->call = function->entry + cursor_u32(&c);
    inlined->start_line = module->layout == GO_1_20 ? cursor_u32(&c) : 0;
    /* A caller always comes before what was inlined into it, so no walk up can go in circles. */
    return !c.overrun && inlined->call < function->end &&
           node_at(table, function, inlined->call) < node;
}

static bool trees_make_sense(const struct go_table *table)
{
    unsigned n_trees = 0;
    uint64_t n_functions = MIN(table->module.n_functions, MAX_FUNCTIONS_CHECKED);
    for (uint64_t i = 0; i < n_functions && n_trees < N_TREES_CHECKED; i++) {
        struct function function;
        if (!read_function(table, i, &function))
            return false;
        int32_t node = -1;
        for (uint64_t quarter = 1; quarter < 4 && node < 0; quarter++)
            node = node_at(table, &function,
                           function.entry + (function.end - function.entry) / 4 * quarter);
        if (node < 0)
            continue;
        struct inlined inlined;
        g_autofree char *name =
            read_inlined(table, &function, node, &inlined) ? read_name(table, inlined.name) : NULL;
        if (!name || !inlined.name)
            return false;
        n_trees++;
    }
    return true;
}

static void choose_data_base(struct go_table *table)
{
    table->has_data_base = true;
    if (table->module.layout == GO_1_16)
        return;
    for (size_t i = 0; i < GO_MAX_DATA_BASES; i++) {
        table->data_base = table->module.data_bases[i];
        if (table->data_base && trees_make_sense(table))
            return;
    }
    table->has_data_base = false;
}

struct go_table *go_table_new(const struct elf_image *image)
{
    OWNED(go_table) table = g_new0(struct go_table, 1);
    table->image = image;
    struct function last;
    if (!go_module_find(image, &table->module) ||
        !read_function(table, table->module.n_functions - 1, &last))
        return NULL;
    choose_data_base(table);
    return MOVE(table);
}

void go_table_free(struct go_table *table)
{
    g_free(table);
}

static struct go_frame frame_at(const struct go_table *table, const struct function *function,
                                uint64_t address, uint32_t name, uint32_t start_line)
{
    const struct go_module *module = &table->module;
    struct go_frame frame = {.function = read_name(table, name), .start_line = start_line};
    int32_t line = value_at(table, function, function->line_values, address);
    int32_t file = value_at(table, function, function->file_values, address);
    uint64_t slot = module->units + ((uint64_t)function->first_file + (uint32_t)file) * 4;
    uint64_t offset;
    if (file >= 0 && slot < module->files && read_number(table, slot, sizeof(uint32_t), &offset))
        frame.file = read_text(table, module->files, module->value_tables, offset);
    frame.line = frame.file && line > 0 ? (uint32_t)line : 0;
    return frame;
}

static void clear_frame(void *element)
{
    struct go_frame *frame = element;
    g_free(frame->function);
    g_free(frame->file);
}

static bool add_frame(GArray *frames, struct go_frame frame)
{
    g_array_append_val(frames, frame);
    return frame.function;
}

static bool add_all_frames(const struct go_table *table, const struct function *function,
                           uint64_t address, GArray *frames)
{
    for (int32_t node; (node = node_at(table, function, address)) >= 0;) {
        struct inlined inlined;
        if (frames->len == MAX_INLINE_DEPTH || !read_inlined(table, function, node, &inlined) ||
            !add_frame(frames,
                       frame_at(table, function, address, inlined.name, inlined.start_line)))
            return false;
        address = inlined.call;
    }
    return add_frame(frames,
                     frame_at(table, function, address, function->name, function->start_line));
}

/* C code that Go's own linker has put between two functions lies in the range of the first, but
 * beyond its value tables. */
static int32_t frame_bytes_at(const struct go_table *table, uint64_t address,
                              struct function *function)
{
    return find_function(table, address, function)
               ? value_at(table, function, function->sp_values, address)
               : -1;
}

GArray *go_table_frames(const struct go_table *table, uint64_t address)
{
    struct function function;
    if (frame_bytes_at(table, address, &function) < 0)
        return NULL;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct go_frame));
    g_array_set_clear_func(frames, clear_frame);
    if (add_all_frames(table, &function, address, frames))
        return MOVE(frames);

    /* The line would be that of an inlined function whose name is not to be had. */
    g_array_set_size(frames, 0);
    struct go_frame outer = {.function = read_name(table, function.name)};
    return add_frame(frames, outer) ? MOVE(frames) : NULL;
}

bool go_table_bounds(const struct go_table *table, uint64_t address, uint64_t *start, uint64_t *end)
{
    struct function function;
    if (frame_bytes_at(table, address, &function) < 0)
        return false;
    *start = function.entry;
    *end = function.end;
    return true;
}

bool go_table_place(const struct go_table *table, uint64_t address, struct go_place *place)
{
    struct function function;
    int32_t frame_bytes = frame_bytes_at(table, address, &function);
    g_autofree char *name = frame_bytes >= 0 ? read_name(table, function.name) : NULL;
    if (!name)
        return false;
    *place = (struct go_place){.entry = function.entry,
                               .frame_bytes = (uint32_t)frame_bytes,
                               .writes_sp = function.flags & FLAG_WRITES_SP};
    g_strlcpy(place->function, name, sizeof place->function);
    return true;
}

void go_table_visit(const struct go_table *table, symbol_visit_fn *visit, void *context)
{
    struct function function;
    for (uint64_t i = 0; i < table->module.n_functions && read_function(table, i, &function); i++) {
        g_autofree char *name = read_name(table, function.name);
        if (name)
            visit(
                context, name,
                &(GElf_Sym){.st_info = STT_FUNC, .st_shndx = SHN_ABS, .st_value = function.entry});
    }
}
