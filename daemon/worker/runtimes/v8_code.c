#include "worker/runtimes/v8_code.h"

#include "worker/runtimes/v8_positions.h"
#include "worker/runtimes/x86_bytes.h"

/* What V8 does not list, and is the same in each version that is known. */
enum {
    STREAM_CODE = 8,
    CODE_STREAM = 32,
    CODE_FLAGS = 48,
    KIND_MASK = 15,
    BYTECODE_LENGTH = 8,
    WRAPPED = 8, /* the first field of an object that only stands for another */
    INLINING_BYTES = 16,
    PAGE_BYTES = 256 << 10,
};

enum {
    MAX_CODE_BYTES = 16 << 20,
    MAX_BYTECODE_BYTES = 1 << 20,
    MAX_PROLOGUE_BYTES = 256,
    MAX_EPILOGUE_BYTES = 32,
    SCAN_WORDS = 128,
};

struct bytecode {
    struct piece piece;
    uint32_t size;
    /* Bytecode does not say whose it is, so these come from the last frame that showed it. */
    uint64_t closure;
    struct v8_function function;
    uint32_t generation; /* of the function, which places go by */
};

struct v8_code {
    const struct v8_build *build;
    const struct v8_heap *heap;
    struct v8_functions *functions;
    struct code_index *machine;
    struct code_index *bytecode;
    struct pair_map last_routines; /* by the address of bytecode */
};

/* ---- Bytecode ---- */

static struct piece *read_bytecode(void *context, uint64_t address)
{
    const struct v8_heap *heap = ((struct v8_code *)context)->heap;
    if (v8_type(heap, address + 1) != heap->at->type_bytecode)
        return NULL;
    struct bytecode *bytecode = g_new0(struct bytecode, 1);
    struct piece *piece = &bytecode->piece;
    piece->start = address;
    piece->end = address + V8_WORD;
    bytecode->size = (uint32_t)v8_integer(
        piece_witness(piece, heap->memory, address + BYTECODE_LENGTH, V8_WORD));
    /* Its map, and the tables that it points to. */
    piece_witness(piece, heap->memory, address, V8_WORD);
    for (uint64_t i = 2; i <= 4; i++)
        piece_witness(piece, heap->memory, address + i * V8_WORD, V8_WORD);
    return piece;
}

/* A function holds its bytecode, or else baseline code that does, or data that does. */
static bool runs_bytecode(const struct v8_heap *heap, uint64_t shared, uint64_t array)
{
    uint64_t data = v8_field(heap, shared, heap->at->shared_data);
    if (data != array && v8_type(heap, data) == heap->at->type_code)
        data = v8_field(heap, data, heap->at->code_data);
    return data == array || v8_field(heap, data, WRAPPED) == array;
}

/* A young closure has often been moved or freed by now. The last that was seen then stands. */
static void identify(struct v8_code *c, struct bytecode *bytecode, uint64_t closure)
{
    uint64_t shared = bytecode->closure == closure ? 0 : v8_shared_of(c->heap, closure);
    if (!shared || !runs_bytecode(c->heap, shared, bytecode->piece.start + 1))
        return;
    struct v8_function function = v8_functions_read(c->functions, shared);
    if (!function.routine)
        return;
    if (function.routine != bytecode->function.routine ||
        function.script != bytecode->function.script)
        bytecode->generation++;
    /* A function of the same shape is often put just where another was. */
    uint64_t array = bytecode->piece.start;
    uint32_t before = pair_map_get(&c->last_routines, array, 0);
    if (before && before != routine_number(function.routine))
        code_index_doubt(c->bytecode, &bytecode->piece);
    pair_map_put(&c->last_routines, array, 0, routine_number(function.routine));
    bytecode->function = function;
    bytecode->closure = closure;
}

static int64_t offset_for_baseline(struct v8_code *c, const struct bytecode *bytecode,
                                   struct v8_machine_code *baseline, uint64_t pc)
{
    enum {
        BYTECODE_OFFSET = 2
    }; /* a variant of its places, beside exact and not */
    struct place *place = piece_place(&baseline->piece, pc, BYTECODE_OFFSET);
    if (place)
        return (int32_t)place->facts;
    const struct v8_heap *heap = c->heap;
    uint64_t data = v8_field(heap, baseline->object, heap->at->code_data);
    if (data != bytecode->piece.start + 1 || bytecode->size > MAX_BYTECODE_BYTES)
        return -1;
    size_t size;
    g_autofree uint8_t *table =
        v8_bytes(heap, v8_field(heap, baseline->object, heap->at->code_positions), &size);
    g_autofree uint8_t *bytes =
        target_memory_copy(heap->memory, v8_address(data, heap->at->bytecode_data), bytecode->size);
    if (!table || !bytes)
        return -1;
    int64_t offset = v8_bytecode_at(c->build, cursor_over(table, size),
                                    cursor_over(bytes, bytecode->size), pc - baseline->body);
    code_index_add_place(c->machine, &baseline->piece, pc, BYTECODE_OFFSET, NULL, 0)->facts =
        (uint32_t)offset;
    return offset;
}

struct site *v8_code_unoptimized(struct v8_code *c, uint64_t closure, uint64_t array,
                                 struct v8_machine_code *baseline, int64_t position)
{
    struct bytecode *bytecode =
        v8_is_object(array) ? (struct bytecode *)code_index_find(c->bytecode, array - 1) : NULL;
    if (!bytecode)
        return NULL;
    identify(c, bytecode, closure);
    if (code_index_doubts(c->bytecode, &bytecode->piece))
        return v8_functions_site(c->functions, (struct v8_function){0}, -1);
    int64_t offset =
        baseline ? offset_for_baseline(c, bytecode, baseline, (uint64_t)position) : position;
    if (!bytecode->function.routine || offset < 0 || offset >= bytecode->size)
        return v8_functions_site(c->functions, bytecode->function, -1);
    const struct place *place =
        piece_place(&bytecode->piece, (uint64_t)offset, bytecode->generation);
    if (place)
        return place->sites[0];
    size_t size;
    g_autofree uint8_t *table =
        v8_bytes(c->heap, v8_field(c->heap, array, c->heap->at->bytecode_positions), &size);
    struct site *site =
        v8_functions_site(c->functions, bytecode->function,
                          table ? v8_position_at(cursor_over(table, size), offset).in_script : -1);
    if (table)
        code_index_add_place(c->bytecode, &bytecode->piece, (uint64_t)offset, bytecode->generation,
                             &site, 1);
    return site;
}

/* ---- Machine code ---- */

/* Instructions follow a header, which points to a Code object that points back. */
static uint64_t find_stream(const struct v8_heap *heap, uint64_t address)
{
    uint64_t words[SCAN_WORDS + 1] = {0};
    uint64_t page = address - address % PAGE_BYTES;
    uint64_t end = address - address % V8_WORD;
    while (end > page) {
        size_t count = MIN((end - page) / V8_WORD, SCAN_WORDS);
        words[count] = words[0];
        end -= count * V8_WORD;
        if (!target_memory_read(heap->memory, end, words, count * V8_WORD))
            break;
        for (size_t i = count; i-- > 0;) {
            uint64_t stream = end + i * V8_WORD + 1;
            if (v8_is_object(words[i]) && v8_is_object(words[i + 1]) &&
                v8_field(heap, words[i + 1], CODE_STREAM) == stream)
                return stream;
        }
    }
    return 0;
}

/* Optimized code builds its frame, after a check or two. Baseline code calls a builtin to. */
static uint64_t find_frame_built(struct target_memory *memory,
                                 const struct v8_machine_code *machine)
{
    uint64_t end = MIN(machine->body + MAX_PROLOGUE_BYTES, machine->piece.end);
    for (uint64_t at = machine->body; at < end; at++) {
        if (machine->kind == CODE_BASELINE
                ? at >= machine->body + 5 && x86_bytes_follow_call(memory, at)
                : x86_bytes_match(memory, at - 4, "55 48 89 e5"))
            return at;
    }
    return machine->body;
}

static struct piece *read_machine_code(void *context, uint64_t address)
{
    const struct v8_heap *heap = ((struct v8_code *)context)->heap;
    const struct v8_layout *at = heap->at;
    struct target_memory *memory = heap->memory;
    uint64_t stream = find_stream(heap, address);
    if (!stream)
        return NULL;
    unsigned n_failures = memory->n_failures;
    g_autofree struct v8_machine_code *machine = g_new0(struct v8_machine_code, 1);
    struct piece *piece = &machine->piece;
    piece->start = piece_witness(piece, memory, v8_address(stream, 0), V8_WORD) ? stream - 1 : 0;
    machine->object = piece_witness(piece, memory, v8_address(stream, STREAM_CODE), V8_WORD);
    machine->body = v8_address(stream, at->stream_body);
    uint32_t size = target_memory_u32(memory, v8_address(machine->object, at->code_size));
    piece->end = machine->body + size;
    if (v8_type(heap, machine->object) != at->type_code || size > MAX_CODE_BYTES)
        return NULL;
    int32_t kind =
        (int32_t)(target_memory_u32(memory, v8_address(machine->object, CODE_FLAGS)) & KIND_MASK);
    machine->kind = kind > at->kind_baseline    ? CODE_OPTIMIZED
                    : kind == at->kind_baseline ? CODE_BASELINE
                                                : CODE_STUB;
    uint64_t data =
        piece_witness(piece, memory, v8_address(machine->object, at->code_data), V8_WORD);
    if (machine->kind == CODE_OPTIMIZED)
        piece->identity = piece_witness(
            piece, memory, v8_address(data, V8_ARRAY_DATA + (int64_t)at->deopt_id * V8_WORD),
            V8_WORD);
    machine->frame_built = find_frame_built(memory, machine);
    return memory->n_failures == n_failures ? &MOVE(machine)->piece : NULL;
}

struct v8_machine_code *v8_code_find(struct v8_code *c, uint64_t address)
{
    return (struct v8_machine_code *)code_index_find(c->machine, address);
}

static uint64_t own_shared(const struct v8_heap *heap, const struct v8_machine_code *machine)
{
    uint64_t data = v8_field(heap, machine->object, heap->at->code_data);
    uint64_t shared = v8_element(heap, data, heap->at->deopt_shared);
    return v8_type(heap, shared) == heap->at->type_shared ? shared
                                                          : v8_field(heap, shared, WRAPPED);
}

/* Gives their number, or 0 if one cannot be read. */
static size_t name_optimized(struct v8_code *c, const struct v8_machine_code *machine,
                             int64_t offset, struct site **sites)
{
    const struct v8_heap *heap = c->heap;
    const struct v8_layout *at = heap->at;
    size_t size;
    g_autofree uint8_t *table =
        v8_bytes(heap, v8_field(heap, machine->object, at->code_positions), &size);
    struct v8_position position = v8_position_at(cursor_over(table, table ? size : 0), offset);
    uint64_t data = v8_field(heap, machine->object, at->code_data);
    uint64_t inlinings = v8_element(heap, data, at->deopt_inlinings);
    for (size_t n_sites = 0; n_sites < PLACE_MAX_SITES;) {
        /* An inlining is the position of its call, and the index of its function or -1. */
        uint64_t entry = v8_address(inlinings, V8_ARRAY_DATA + position.inlining * INLINING_BYTES);
        int32_t index =
            position.inlining < 0 ? -1 : (int32_t)target_memory_u32(heap->memory, entry + V8_WORD);
        struct v8_function function = v8_functions_read(
            c->functions,
            index < 0 ? own_shared(heap, machine)
                      : v8_element(heap, v8_element(heap, data, at->deopt_literals), index));
        if (!function.routine)
            break;
        sites[n_sites++] = v8_functions_site(c->functions, function, position.in_script);
        if (position.inlining < 0)
            return n_sites;
        position = v8_position_unpack(target_memory_u64(heap->memory, entry));
    }
    return 0;
}

static uint32_t facts_of_epilogue(struct target_memory *memory, uint64_t pc)
{
    uint32_t facts = V8_MAY_HAVE_LEFT;
    for (uint64_t at = pc; at > pc - MAX_EPILOGUE_BYTES; at--) {
        if (x86_bytes_match(memory, at - 4, "48 8b e5 5d") ||
            x86_bytes_match(memory, at - 4, "48 89 ec 5d"))
            return facts;
        if (x86_bytes_match(memory, at - 2, "41 5a") &&
            (x86_bytes_match(memory, pc, "48 8d 24") || x86_bytes_match(memory, pc, "48 8d 64") ||
             x86_bytes_match(memory, pc, "41 52 c3")))
            facts |= V8_HAS_POPPED_RETURN;
    }
    return 0;
}

const struct place *v8_code_place(struct v8_code *c, struct v8_machine_code *machine, uint64_t pc,
                                  bool is_exact)
{
    struct place *place = piece_place(&machine->piece, pc, is_exact);
    if (place)
        return place;
    struct target_memory *memory = c->heap->memory;
    struct site *sites[PLACE_MAX_SITES];
    size_t n_sites = 0;
    if (machine->kind == CODE_OPTIMIZED &&
        (!code_index_holds(c->machine, &machine->piece) ||
         !(n_sites = name_optimized(c, machine, (int64_t)(pc - machine->body) - !is_exact, sites))))
        return NULL;
    place = code_index_add_place(c->machine, &machine->piece, pc, is_exact, sites, n_sites);
    place->facts = is_exact ? facts_of_epilogue(memory, pc)
                            : x86_bytes_follow_call(memory, pc) * V8_FOLLOWS_CALL;
    return place;
}

bool v8_code_vouches(struct v8_code *c, struct v8_machine_code *machine, uint64_t closure,
                     const struct place *place)
{
    /* The closure does not settle it, since that may have been replaced too. */
    if (code_index_doubts(c->machine, &machine->piece))
        return false;
    if (machine->is_confirmed)
        return true;
    uint64_t shared = v8_shared_of(c->heap, closure);
    machine->is_confirmed = shared && shared == own_shared(c->heap, machine);
    return machine->is_confirmed || place->facts & V8_FOLLOWS_CALL;
}

struct v8_code *v8_code_new(const struct v8_build *build, const struct v8_heap *heap,
                            struct v8_functions *functions, struct glossary *glossary)
{
    struct v8_code *c = g_new(struct v8_code, 1);
    *c = (struct v8_code){build,
                          heap,
                          functions,
                          code_index_new(heap->memory, glossary, read_machine_code, c),
                          code_index_new(heap->memory, glossary, read_bytecode, c),
                          {0}};
    return c;
}

void v8_code_free(struct v8_code *code)
{
    if (!code)
        return;
    code_index_free(code->machine);
    code_index_free(code->bytecode);
    pair_map_clear(&code->last_routines);
    g_free(code);
}

enum code_change v8_code_take_change(struct v8_code *code)
{
    enum code_change of_machine_code = code_index_take_change(code->machine);
    enum code_change of_bytecode = code_index_take_change(code->bytecode);
    return MAX(of_machine_code, of_bytecode);
}
