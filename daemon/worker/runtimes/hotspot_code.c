#include "worker/runtimes/hotspot_code.h"

#include "object/x86_decoder.h"
#include "worker/runtimes/x86_bytes.h"

enum {
    MAX_HEAPS = 8,
    MAX_HOPS = 4096,
    FREE_SEGMENT = 0xff,
    MAX_BLOB_BYTES = 64 << 20,
    MAX_FRAME_BYTES = 1 << 20,
    SCOPE_HEAD_BYTES = 15, /* three numbers */
    NAME_BYTES = 80,
    MAX_INSTRUCTIONS_FOLLOWED = 64,
};

struct hotspot_code {
    const struct hotspot_layout *at;
    struct hotspot_methods *methods;
    struct target_memory *memory;
    struct glossary *glossary;
    struct code_index *index;
    struct x86_decoder *decoder;
};

/* ---- Blobs ---- */

/* A heap has a byte for each segment, which says how far to step back towards its block. */
static uint64_t find_block_in(struct hotspot_code *c, uint64_t heap, uint64_t address)
{
    const struct hotspot_layout *at = c->at;
    uint64_t low = target_memory_u64(c->memory, heap + at->heap_memory + at->space_low);
    uint64_t high = target_memory_u64(c->memory, heap + at->heap_memory + at->space_high);
    if (address < low || address >= high)
        return 0;
    uint64_t map = target_memory_u64(c->memory, heap + at->heap_segment_map + at->space_low);
    unsigned log2 = target_memory_u32(c->memory, heap + at->heap_log2_segment) % 32;
    uint64_t segment = (address - low) >> log2;
    for (int i = 0; i < MAX_HOPS; i++) {
        uint8_t back = target_memory_u8(c->memory, map + segment);
        if (!back)
            return low + (segment << log2);
        if (back == FREE_SEGMENT || back > segment)
            break;
        segment -= back;
    }
    return 0;
}

static uint64_t find_block(struct hotspot_code *c, uint64_t address)
{
    uint64_t heaps = target_memory_u64(c->memory, c->at->heaps);
    uint32_t count = target_memory_u32(c->memory, heaps + c->at->array_length);
    uint64_t data = target_memory_u64(c->memory, heaps + c->at->array_data);
    uint64_t block = 0;
    for (size_t i = 0; i < MIN(count, MAX_HEAPS) && !block; i++)
        block = find_block_in(c, target_memory_u64(c->memory, data + i * sizeof data), address);
    return block;
}

/* An address that the blob gives as an offset from its start. */
static uint64_t part_of(struct hotspot_code *c, const struct hotspot_blob *blob, uint64_t field)
{
    return blob->piece.start + target_memory_u32(c->memory, blob->piece.start + field);
}

static void read_compiled(struct hotspot_code *c, struct hotspot_blob *blob)
{
    const struct hotspot_layout *at = c->at;
    uint64_t start = blob->piece.start;
    blob->kind = BLOB_COMPILED;
    blob->piece.identity =
        piece_witness(&blob->piece, c->memory, start + at->nmethod_compile_id, sizeof(uint32_t));
    blob->method = target_memory_u64(c->memory, start + at->nmethod_method);
    blob->verified_entry = target_memory_u64(c->memory, start + at->nmethod_verified_entry);
    blob->stubs = part_of(c, blob, at->nmethod_stubs);
    blob->deopt_handlers[0] = target_memory_u64(c->memory, start + at->nmethod_deopt_handler);
    blob->deopt_handlers[1] = target_memory_u64(c->memory, start + at->nmethod_deopt_mh_handler);
    blob->original_pc_offset = target_memory_u32(c->memory, start + at->nmethod_original_pc);
}

static void name_stub(struct hotspot_code *c, struct hotspot_blob *blob, const char *name)
{
    static const char *const frameless[] = {"vtable chunks", "I2C/C2I adapters",
                                            "InlineCacheBuffer", "MethodHandles adapters", NULL};
    blob->kind = strcmp(name, "Interpreter") == 0   ? BLOB_INTERPRETER
                 : g_strv_contains(frameless, name) ? BLOB_FRAMELESS
                                                    : BLOB_STUB;
    g_autofree char *label = g_strdup_printf("[%s]", name);
    const struct routine *routine = glossary_routine(
        c->glossary, (struct routine_facts){.language = HOTSPOT_LANGUAGE, .name = label});
    blob->own_site = glossary_site(c->glossary, routine, 0);
    blob->piece.identity = (uintptr_t)routine;
}

static bool is_label(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!g_ascii_isprint(*at))
            return false;
    return *name;
}

static struct piece *read_blob(void *context, uint64_t address)
{
    struct hotspot_code *c = context;
    const struct hotspot_layout *at = c->at;
    unsigned n_failures = c->memory->n_failures;
    uint64_t block = find_block(c, address);
    g_autofree struct hotspot_blob *blob = g_new0(struct hotspot_blob, 1);
    struct piece *piece = &blob->piece;
    if (!block || !piece_witness(piece, c->memory, block + at->block_used, 1))
        return NULL;
    uint64_t start = piece->start = block + at->block_bytes;
    uint64_t size = piece_witness(piece, c->memory, start + at->blob_size, sizeof(uint32_t));
    piece->end = start + size;
    char name[NAME_BYTES];
    target_memory_text(c->memory,
                       piece_witness(piece, c->memory, start + at->blob_name, sizeof(uint64_t)),
                       name, sizeof name);
    blob->code = target_memory_u64(c->memory, start + at->blob_code_begin);
    int32_t frame_words = (int32_t)target_memory_u32(c->memory, start + at->blob_frame_words);
    blob->frame_bytes = (uint64_t)MAX(frame_words, 0) * X86_WORD;
    /* From JDK 21 it has two bytes, and none needs more. */
    int16_t complete = (int16_t)target_memory_u16(c->memory, start + at->blob_frame_complete);
    blob->frame_complete = complete < 0 ? 0 : blob->code + (uint64_t)complete;
    if (size > MAX_BLOB_BYTES || blob->code - start >= size || address - start >= size ||
        blob->frame_bytes > MAX_FRAME_BYTES || !is_label(name))
        return NULL;
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
        read_compiled(c, blob);
    else
        name_stub(c, blob, name);
    return c->memory->n_failures == n_failures ? &MOVE(blob)->piece : NULL;
}

/* ---- Places ---- */

/* The compiler describes some addresses of a method: each call, and each safepoint. */
struct descriptions {
    uint64_t start;
    uint64_t count;
};

static int32_t description_field(struct hotspot_code *c, struct descriptions all, uint64_t index,
                                 uint64_t field)
{
    return index < all.count
               ? (int32_t)target_memory_u32(c->memory, all.start + index * c->at->pc_bytes + field)
               : 0;
}

static uint64_t first_description_from(struct hotspot_code *c, struct descriptions all,
                                       int64_t offset)
{
    uint64_t low = 0;
    for (uint64_t high = all.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (description_field(c, all, middle, c->at->pc_offset) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct scope {
    uint32_t outer; /* its offset, or 0 */
    uint64_t method;
    int64_t index;
};

static struct scope read_scope(struct hotspot_code *c, const struct hotspot_blob *blob,
                               uint32_t offset)
{
    uint8_t bytes[SCOPE_HEAD_BYTES];
    uint64_t scopes = target_memory_u64(c->memory, blob->piece.start + c->at->nmethod_scopes);
    target_memory_read(c->memory, scopes + offset, bytes, sizeof bytes);
    struct cursor cursor = cursor_over(bytes, sizeof bytes);
    struct scope scope = {.outer = hotspot_take_number(&cursor, c->at->major)};
    uint64_t slot = part_of(c, blob, c->at->nmethod_metadata) +
                    (hotspot_take_number(&cursor, c->at->major) - UINT64_C(1)) * X86_WORD;
    if (slot >= blob->piece.start && slot < blob->piece.end)
        scope.method = target_memory_u64(c->memory, slot);
    scope.index = (int64_t)hotspot_take_number(&cursor, c->at->major) - 1;
    return scope;
}

static struct hotspot_method *find_method(struct hotspot_code *c, const struct hotspot_blob *blob,
                                          uint64_t address)
{
    return hotspot_methods_find_compiled(c->methods, address,
                                         code_index_is_fresh(c->index, &blob->piece));
}

/* Gives their number, or 0 if they do not lead out to the blob's own method. */
static size_t read_scopes(struct hotspot_code *c, const struct hotspot_blob *blob, uint32_t offset,
                          struct site **sites)
{
    size_t n_sites = 0;
    struct scope scope = {.outer = offset};
    while (scope.outer && n_sites < PLACE_MAX_SITES) {
        scope = read_scope(c, blob, scope.outer);
        struct hotspot_method *method = find_method(c, blob, scope.method);
        if (!method)
            return 0;
        sites[n_sites++] = hotspot_methods_site(c->methods, method, scope.index);
    }
    return !scope.outer && scope.method == blob->method ? n_sites : 0;
}

/* The JVM's own samplers go by the next description in memory, which gives the end of each loop to
 * what follows it. This gives the next that the code would reach, if it takes each backward branch.
 */
static uint64_t description_ahead(struct hotspot_code *c, const struct hotspot_blob *blob,
                                  struct descriptions all, uint64_t pc)
{
    uint64_t next = first_description_from(c, all, (int64_t)(pc - blob->code) + 1);
    for (int i = 0; c->decoder && !c->at->describes_every_pc && i < MAX_INSTRUCTIONS_FOLLOWED;
         i++) {
        uint8_t bytes[INSTRUCTION_MAX_BYTES];
        struct instruction step;
        if (pc < blob->code || pc >= blob->stubs ||
            !target_memory_read(c->memory, pc, bytes, sizeof bytes) ||
            !x86_decoder_decode(c->decoder, cursor_over(bytes, sizeof bytes), pc, &step))
            break;
        bool jumps = step.flow == FLOW_JUMP || (step.flow == FLOW_BRANCH && step.target < pc);
        if (!jumps && step.flow != FLOW_NEXT && step.flow != FLOW_BRANCH)
            break;
        pc = jumps ? step.target : pc + step.length;
        if (jumps)
            next = first_description_from(c, all, (int64_t)(pc - blob->code) + 1);
        else if (description_field(c, all, next, c->at->pc_offset) <= (int64_t)(pc - blob->code))
            break;
    }
    return next;
}

static size_t name_compiled(struct hotspot_code *c, const struct hotspot_blob *blob, uint64_t pc,
                            bool is_exact, struct site **sites, uint32_t *facts)
{
    uint64_t start = part_of(c, blob, c->at->nmethod_pcs);
    uint64_t end = MIN(part_of(c, blob, c->at->nmethod_pcs_end), blob->piece.end);
    struct descriptions all = {
        start, end > start && c->at->pc_bytes ? (end - start) / c->at->pc_bytes : 0};
    int64_t offset = (int64_t)(pc - blob->code);
    uint64_t next =
        is_exact ? description_ahead(c, blob, all, pc) : first_description_from(c, all, offset);
    if (next < all.count && description_field(c, all, next, c->at->pc_offset) == offset)
        *facts |= HOTSPOT_MAY_BE_RETURNED_TO;
    uint32_t scope = (uint32_t)description_field(c, all, next, c->at->pc_scope);
    uint32_t before = (uint32_t)description_field(c, all, next - 1, c->at->pc_scope);
    bool is_in_body = !is_exact || (pc >= blob->frame_complete && pc < blob->stubs);
    if (scope && is_in_body) {
        uint64_t neighbour = before ? read_scope(c, blob, before).method : blob->method;
        if (is_exact && !c->at->describes_every_pc &&
            neighbour != read_scope(c, blob, scope).method)
            *facts |= HOTSPOT_MAY_BE_NEIGHBOUR;
        return read_scopes(c, blob, scope, sites);
    }
    struct hotspot_method *method = find_method(c, blob, blob->method);
    if (method)
        sites[0] =
            hotspot_methods_site(c->methods, method, pc < blob->frame_complete ? -1 : INT32_MAX);
    return method != NULL;
}

/* Until JDK 20, the code of an unloaded class stays for a while, and the addresses of its methods
 * may be those of others by now. Its own is the first to be cleared. */
static bool is_unloaded(struct hotspot_code *c, const struct hotspot_blob *blob)
{
    return !code_index_holds(c->index, &blob->piece) ||
           target_memory_u64(c->memory, blob->piece.start + c->at->nmethod_method) != blob->method;
}

static uint32_t frame_in_prologue(struct target_memory *memory, uint64_t pc)
{
    bool has_pushed =
        x86_bytes_match(memory, pc - 1, "55") || x86_bytes_match(memory, pc - 4, "55 48 8b ec");
    if (x86_bytes_match(memory, pc, "48 8b ec") || x86_bytes_match(memory, pc, "48 83 ec") ||
        x86_bytes_match(memory, pc, "48 81 ec"))
        return has_pushed ? HOTSPOT_ONLY_RBP : HOTSPOT_ONLY_RETURN;
    if (x86_bytes_match(memory, pc, "48 89 6c 24") || x86_bytes_match(memory, pc, "48 89 ac 24"))
        return HOTSPOT_RBP_IS_LIVE;
    /* The push itself, or a probe of the stack. What else follows is a barrier, in a whole frame.
     */
    return x86_bytes_match(memory, pc, "55") || x86_bytes_match(memory, pc, "89 84 24")
               ? HOTSPOT_ONLY_RETURN
               : 0;
}

static uint32_t frame_at(struct hotspot_code *c, const struct hotspot_blob *blob, uint64_t pc)
{
    /* What follows `pop %rbp`: a poll for a safepoint, in one of its forms, and the return. */
    static const char *const endings[] = {
        "c3",
        "0f 87 ?? ?? ?? ?? c3",
        "49 3b a7 ?? ?? ?? ?? 0f 87 ?? ?? ?? ?? c3",
        "41 85 02 c3",
        "4d 8b 97 ?? ?? ?? ?? 41 85 02 c3",
    };
    bool is_compiled = blob->kind == BLOB_COMPILED;
    if (is_compiled && (!blob->frame_bytes || pc <= blob->verified_entry || pc >= blob->stubs))
        return HOTSPOT_ONLY_RETURN;
    if (pc < blob->frame_complete ||
        (!is_compiled && x86_bytes_match(c->memory, pc - 1, "55 48 8b ec")))
        return frame_in_prologue(c->memory, pc);
    if (x86_bytes_match(c->memory, pc, "5d"))
        return HOTSPOT_ONLY_RBP;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (x86_bytes_match(c->memory, pc, endings[i]))
            return HOTSPOT_ONLY_RETURN;
    return 0;
}

const struct place *hotspot_code_place(struct hotspot_code *c, struct hotspot_blob *blob,
                                       uint64_t pc, bool is_exact)
{
    struct place *place = piece_place(&blob->piece, pc, is_exact);
    if (place)
        return place;
    unsigned n_failures = c->memory->n_failures;
    uint32_t facts = is_exact ? frame_at(c, blob, pc)
                              : x86_bytes_follow_call(c->memory, pc) * HOTSPOT_MAY_BE_RETURNED_TO;
    struct site *sites[PLACE_MAX_SITES] = {blob->own_site};
    size_t n_sites =
        blob->kind == BLOB_COMPILED ? name_compiled(c, blob, pc, is_exact, sites, &facts) : 1;
    if (blob->kind == BLOB_COMPILED && is_unloaded(c, blob))
        n_sites = 0;
    if (c->memory->n_failures != n_failures)
        return NULL;
    place = code_index_add_place(c->index, &blob->piece, pc, is_exact, sites, n_sites);
    place->facts = facts;
    return place;
}

struct hotspot_code *hotspot_code_new(const struct hotspot_layout *layout,
                                      struct hotspot_methods *methods, struct target_memory *memory,
                                      struct glossary *glossary)
{
    struct hotspot_code *c = g_new(struct hotspot_code, 1);
    *c = (struct hotspot_code){layout,
                               methods,
                               memory,
                               glossary,
                               code_index_new(memory, glossary, read_blob, c),
                               x86_decoder_new(X86_WORD)};
    return c;
}

void hotspot_code_free(struct hotspot_code *code)
{
    if (!code)
        return;
    code_index_free(code->index);
    x86_decoder_free(code->decoder);
    g_free(code);
}

struct code_index *hotspot_code_index(const struct hotspot_code *code)
{
    return code->index;
}

struct hotspot_blob *hotspot_code_find(struct hotspot_code *code, uint64_t address)
{
    return (struct hotspot_blob *)code_index_find(code->index, address);
}
