#include "symbols/function_exits.h"

#include <inttypes.h>

#include "base/pair_map.h"
#include "object/machine_code.h"

enum {
    MAX_INSTRUCTIONS = 100000,
    MAX_EXITS = 128,
    MAX_GO_CHECK_INSTRUCTIONS = 6,
};

/* What is known of a byte. */
enum mark {
    MARK_START = 1,
    MARK_SECOND, /* glibc jumps there, over a lock prefix */
    MARK_INSIDE,
};

struct search {
    struct symbolizer *symbolizer;
    struct machine_code *code;
    struct function_exits *exits;
    struct pair_map marks;
    GArray *pending; /* addresses that are jumped to */
    uint64_t start;
    unsigned n_decoded;
    bool restarts;
    struct error *err;
};

static bool is_in_doubt(const struct search *s, uint64_t address)
{
    return error_set(s->err, ERROR_UNSUPPORTED, 0, NULL,
                     "its code at 0x%" PRIx64 " cannot be decoded with certainty", address);
}

/* Whether a jump to here goes on to another file. */
static bool is_stub(const struct search *s, uint64_t address)
{
    g_autofree char *callee = symbolizer_callee(s->symbolizer, address);
    struct instruction first;
    return (callee && g_str_has_suffix(callee, "@plt")) ||
           (machine_code_decode(s->code, address, &first) && first.flow == FLOW_JUMP_BY_POINTER);
}

static bool take(struct search *s, uint64_t address, struct instruction *step)
{
    if (++s->n_decoded > MAX_INSTRUCTIONS)
        return error_set(s->err, ERROR_LIMIT, 0, NULL, "it is too large");
    if (!machine_code_decode(s->code, address, step))
        return is_in_doubt(s, address);
    for (size_t i = 0; i < step->length; i++) {
        if (pair_map_get(&s->marks, address + i, 0))
            return is_in_doubt(s, address);
        pair_map_put(&s->marks, address + i, 0, MIN(i + 1, MARK_INSIDE));
    }
    bool jumps = step->flow == FLOW_JUMP || step->flow == FLOW_BRANCH;
    bool leaves = jumps && is_stub(s, step->target);
    s->restarts |= step->flow == FLOW_JUMP && step->target == s->start;
    if (step->flow == FLOW_RETURN)
        g_array_append_val(s->exits->returns, address);
    else if (step->flow == FLOW_JUMP_BY_POINTER || (leaves && step->flow == FLOW_JUMP))
        g_array_append_val(s->exits->tail_calls, address);
    else if (jumps && !leaves)
        g_array_append_val(s->pending, step->target);
    return true;
}

/* All of it, since no jump leads to the cases of a switch or to the handlers of exceptions. */
static bool sweep(struct search *s, uint64_t start, uint64_t end)
{
    struct instruction step = {0};
    uint64_t at = start;
    for (; at < end; at += step.length)
        if (!take(s, at, &step))
            return false;
    return at == end || is_in_doubt(s, end);
}

/* Where nothing tells a function's end, only what surely runs is decoded. */
static bool trace(struct search *s, uint64_t at)
{
    for (struct instruction step = {0}; pair_map_get(&s->marks, at, 0) != MARK_START;
         at += step.length) {
        if (!take(s, at, &step))
            return false;
        if (step.flow != FLOW_NEXT && step.flow != FLOW_BRANCH && step.flow != FLOW_CALL)
            break;
    }
    return true;
}

static bool visit(struct search *s, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    bool ok = pair_map_get(&s->marks, address, 0) ||
              (symbolizer_sure_bounds(s->symbolizer, address, &start, &end) && end > address
                   ? sweep(s, start, end)
                   : trace(s, address));
    return ok && (pair_map_get(&s->marks, address, 0) != MARK_INSIDE || is_in_doubt(s, address));
}

/* Go has the stack grown if it is short, and then jumps back to the start. */
static uint64_t skip_stack_check(const struct search *s)
{
    uint64_t entry = s->start;
    struct instruction step;
    for (uint64_t at = entry, n = 0; n < MAX_GO_CHECK_INSTRUCTIONS; n++, at += step.length) {
        if (!machine_code_decode(s->code, at, &step) ||
            !machine_code_keeps_stack(s->code, at, at + 1) ||
            (step.flow != FLOW_NEXT && step.flow != FLOW_BRANCH))
            break;
        for (size_t i = 0; i < step.n_moves; i++)
            if (step.moves[i].number == REGISTER_SP)
                return entry;
        entry = step.flow == FLOW_BRANCH ? at + step.length : entry;
    }
    return entry;
}

struct function_exits *function_exits_new(struct symbolizer *symbolizer, uint64_t start,
                                          struct error *err)
{
    const struct elf_image *image = symbolizer_image(symbolizer);
    const struct architecture *architecture = image ? elf_image_architecture(image) : NULL;
    if (!architecture || architecture->word_bytes != sizeof(uint64_t)) {
        error_set(err, ERROR_UNSUPPORTED, 0, NULL, "only 64-bit programs can be probed");
        return NULL;
    }
    OWNED(function_exits) exits = g_new(struct function_exits, 1);
    *exits = (struct function_exits){start, g_array_new(false, false, sizeof start),
                                     g_array_new(false, false, sizeof start)};
    OWNED(machine_code) code = machine_code_new(image);
    g_autoptr(GArray) pending = g_array_append_val(g_array_new(false, false, sizeof start), start);
    struct search s = {symbolizer, code, exits, .pending = pending, .start = start, .err = err};
    bool ok = true;
    for (guint i = 0; ok && i < pending->len; i++)
        ok = visit(&s, g_array_index(pending, uint64_t, i));
    ok = ok && (pair_map_get(&s.marks, start, 0) == MARK_START || is_in_doubt(&s, start));
    pair_map_clear(&s.marks);
    if (ok && s.restarts && symbolizer_is_go(symbolizer, start))
        exits->entry = skip_stack_check(&s);
    guint n_exits = exits->returns->len + exits->tail_calls->len;
    if (ok && (!n_exits || n_exits > MAX_EXITS))
        ok = error_set(err, ERROR_UNSUPPORTED, 0, NULL,
                       n_exits ? "it has too many exits" : "it never returns");
    return ok ? MOVE(exits) : NULL;
}

void function_exits_free(struct function_exits *exits)
{
    if (!exits)
        return;
    g_array_unref(exits->returns);
    g_array_unref(exits->tail_calls);
    g_free(exits);
}
