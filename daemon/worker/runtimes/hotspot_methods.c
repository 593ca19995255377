#include "worker/runtimes/hotspot_methods.h"

enum {
    MAX_SYMBOL_BYTES = 1024,
    MAX_LINES_BYTES = 64 << 10,
    HAS_LINES = 1,
    LONG_LINE_ENTRY = 0xff,
    FIRST_TO_AVOID_ZEROS = 20,
    LAST_BYTE_BELOW = 192,
};

struct hotspot_methods {
    const struct hotspot_layout *at;
    struct target_memory *memory;
    struct glossary *glossary;
    struct code_index *index;
};

uint32_t hotspot_take_number(struct cursor *c, unsigned major)
{
    uint32_t sum = 0;
    for (unsigned i = 0; i < 5; i++) {
        uint32_t byte = cursor_u8(c);
        sum += (byte - (major >= FIRST_TO_AVOID_ZEROS)) << 6 * i;
        if (byte < LAST_BYTE_BELOW)
            break;
    }
    return sum;
}

static int64_t take_signed(struct cursor *c, unsigned major)
{
    uint32_t number = hotspot_take_number(c, major);
    return number & 1 ? -(int64_t)(number >> 1) - 1 : number >> 1;
}

/* For g_free, or NULL if it is not text. Its end becomes a witness, unless `piece` is NULL. */
static char *read_symbol(struct hotspot_methods *m, uint64_t symbol, struct piece *piece)
{
    size_t length = target_memory_u16(m->memory, symbol + m->at->symbol_length);
    uint64_t body = symbol + m->at->symbol_body;
    size_t tail = MIN(length, sizeof(uint64_t));
    if (piece)
        piece_witness(piece, m->memory, body + length - tail, tail);
    length = MIN(length, MAX_SYMBOL_BYTES);
    g_autofree char *text = length ? target_memory_copy(m->memory, body, length) : NULL;
    for (size_t i = 0; text && i < length; i++)
        if ((uint8_t)text[i] < ' ')
            return NULL;
    return MOVE(text);
}

static uint64_t pool_slot(const struct hotspot_methods *m, uint64_t pool, uint64_t index_address)
{
    return pool + m->at->pool_bytes +
           target_memory_u16(m->memory, index_address) * sizeof(uint64_t);
}

/* As a source tree has it: the package's folders, and then the file. For g_free; it may be NULL. */
static char *source_path(struct hotspot_methods *m, uint64_t pool, uint64_t holder,
                         const char *class)
{
    uint64_t index_address = m->at->pool_source_file ? pool + m->at->pool_source_file
                                                     : holder + m->at->class_source_file;
    if (!target_memory_u16(m->memory, index_address))
        return NULL;
    g_autofree char *file =
        read_symbol(m, target_memory_u64(m->memory, pool_slot(m, pool, index_address)), NULL);
    const char *slash = strrchr(class, '/');
    return file ? g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, file)
                : NULL;
}

static struct piece *read_method(void *context, uint64_t address)
{
    struct hotspot_methods *m = context;
    const struct hotspot_layout *at = m->at;
    struct target_memory *memory = m->memory;
    unsigned n_failures = memory->n_failures;
    g_autofree struct hotspot_method *method = g_new0(struct hotspot_method, 1);
    struct piece *piece = &method->piece;
    piece->start = address;
    piece->end = address + sizeof(uint64_t);
    uint64_t constant = piece_witness(piece, memory, address + at->method_const, sizeof(uint64_t));
    /* Each link is a witness, since what an unloaded class leaves behind keeps its contents. */
    uint64_t pool = piece_witness(piece, memory, constant + at->const_pool, sizeof(uint64_t));
    uint64_t holder = piece_witness(piece, memory, pool + at->pool_holder, sizeof(uint64_t));
    if ((address | constant | pool | holder) % sizeof(uint64_t) || memory->n_failures != n_failures)
        return NULL;
    uint64_t name_slot = pool_slot(m, pool, constant + at->const_name);
    g_autofree char *name =
        read_symbol(m, piece_witness(piece, memory, name_slot, sizeof(uint64_t)), piece);
    g_autofree char *class = read_symbol(
        m, piece_witness(piece, memory, holder + at->class_name, sizeof(uint64_t)), piece);
    if (!name || !class)
        return NULL;
    char *suffix = strstr(class, "+0x"); /* a hidden class has its address in its name */
    if (suffix)
        *suffix = '\0';
    g_autofree char *file = source_path(m, pool, holder, class);

    method->bytecode = constant + at->const_bytes;
    method->bytecode_bytes = target_memory_u16(memory, constant + at->const_code_size);
    uint64_t whole = target_memory_u32(memory, constant + at->const_words) * sizeof(uint64_t);
    uint64_t before_lines = at->const_bytes + method->bytecode_bytes;
    if (target_memory_u8(memory, constant + at->const_flags) & HAS_LINES && whole > before_lines)
        method->lines_bytes = (uint32_t)MIN(whole - before_lines, MAX_LINES_BYTES);
    if (whole < before_lines || memory->n_failures != n_failures)
        return NULL;
    g_autofree char *full = g_strconcat(g_strdelimit(class, "/", '.'), ".", name, NULL);
    method->routine = glossary_routine(
        m->glossary,
        (struct routine_facts){.language = HOTSPOT_LANGUAGE, .name = full, .file = file});
    piece->identity = (uintptr_t)method->routine;
    return &MOVE(method)->piece;
}

struct hotspot_methods *hotspot_methods_new(const struct hotspot_layout *layout,
                                            struct target_memory *memory, struct glossary *glossary)
{
    struct hotspot_methods *m = g_new(struct hotspot_methods, 1);
    *m = (struct hotspot_methods){layout, memory, glossary,
                                  code_index_new(memory, glossary, read_method, m)};
    return m;
}

void hotspot_methods_free(struct hotspot_methods *methods)
{
    if (methods)
        code_index_free(methods->index);
    g_free(methods);
}

static struct hotspot_method *find_present(struct hotspot_methods *methods, uint64_t address)
{
    return address % sizeof(uint64_t)
               ? NULL
               : (struct hotspot_method *)code_index_find(methods->index, address);
}

struct hotspot_method *hotspot_methods_find_compiled(struct hotspot_methods *methods,
                                                     uint64_t address, bool is_code_fresh)
{
    struct hotspot_method *method = find_present(methods, address);
    if (!method || is_code_fresh || !code_index_is_newer(methods->index, &method->piece))
        return method;
    methods->memory->n_failures++;
    return NULL;
}

struct hotspot_method *hotspot_methods_find(struct hotspot_methods *methods, uint64_t address)
{
    struct hotspot_method *method = find_present(methods, address);
    return method && !code_index_doubts(methods->index, &method->piece) ? method : NULL;
}

/* The entries need not be in order. The nearest at or before the index has its line. */
static uint32_t find_line(struct cursor c, unsigned major, int64_t wanted)
{
    int64_t index = 0;
    int64_t line = 0;
    int64_t best_index = -1;
    int64_t best_line = 0;
    for (uint8_t entry; (entry = cursor_u8(&c));) {
        index += entry == LONG_LINE_ENTRY ? take_signed(&c, major) : entry >> 3;
        line += entry == LONG_LINE_ENTRY ? take_signed(&c, major) : entry & 7;
        if (index <= wanted && index > best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return c.overrun || best_line < 0 || best_line > INT32_MAX ? 0 : (uint32_t)best_line;
}

struct site *hotspot_methods_site(struct hotspot_methods *m, struct hotspot_method *method,
                                  int64_t index)
{
    index = MAX(index, 0);
    if (index >= method->bytecode_bytes || !method->lines_bytes)
        return glossary_site(m->glossary, method->routine, 0);
    const struct place *place = piece_place(&method->piece, (uint64_t)index, 0);
    if (place)
        return place->sites[0];
    g_autofree void *lines = target_memory_copy(
        m->memory, method->bytecode + method->bytecode_bytes, method->lines_bytes);
    struct site *site = glossary_site(
        m->glossary, method->routine,
        lines ? find_line(cursor_over(lines, method->lines_bytes), m->at->major, index) : 0);
    if (lines)
        code_index_add_place(m->index, &method->piece, (uint64_t)index, 0, &site, 1);
    return site;
}
