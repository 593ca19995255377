/* The danger is a call that never returns: what follows it is another function, whose frame says
 * nothing of this one. On arm64 such a path has lost its return address. On x86 it shows by the
 * stack's alignment: a call is made a multiple of 16 bytes below the CFA, and a path that has run
 * into another function is one word off. Compilers drop that alignment only for local callees, so
 * those are followed to see that they return. */
#include "object/frame_finder.h"

#include "base/pair_map.h"
#include "object/frame_model.h"

enum {
    CALL_ALIGNMENT = 16,
    MAX_STEPS = 4096, /* in one search */
    MAX_STEPS_IN_ALL = 8 * MAX_STEPS,
    MAX_WAITING_PATHS = 256,
    /* Possible entries are looked for, and remembered, block by block. */
    BLOCK_BYTES = 2048,
    RUN_UP_BYTES = 1024,
    MAX_BLOCKS_BACK = 5,
    MAX_BLOCKS_KEPT = 1024,
    MAX_DISPATCH_BYTES = 128,
    MAX_ENTRIES_TRIED = 128,
    MAX_PROOF_DEPTH = 3,
    MAX_PROOFS_KEPT = 1 << 16,
};

enum proof {
    PROOF_UNTRIED,
    PROOF_RETURNS,
    PROOF_FAILED,
};

struct frame_finder {
    struct machine_code *code;
    const struct architecture *architecture;
    unsigned steps_left; /* for the address in hand, over all its searches */
    unsigned proof_depth;
    struct pair_map proofs; /* by callee */
    GHashTable *blocks;     /* address to an array of struct entry */
};

struct path {
    uint64_t address;
    struct frame_model model;
    /* Of the calls not known to return: the base of the stack pointer, and a bit for each
     * remainder that its offset has left. */
    uint8_t call_base;
    uint16_t call_remainders;
};

enum verdict {
    GO_ON,
    DEAD_END,
    FOUND,
};

struct search {
    struct frame_finder *finder;
    /* Sees each instruction before the path runs it. */
    enum verdict (*judge)(struct search *search, struct path *path,
                          const struct instruction *instruction);
    bool proves_calls;
    bool takes_defaults;
    uint64_t goal;
    bool goal_may_start; /* an instruction */
    bool goal_may_end_call;
    struct path found;
    struct unwind_rule *rule;
};

struct frame_finder *frame_finder_new(struct machine_code *code)
{
    struct frame_finder *finder = g_new0(struct frame_finder, 1);
    finder->code = code;
    finder->blocks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    finder->architecture = elf_image_architecture(machine_code_image(code));
    return finder;
}

void frame_finder_free(struct frame_finder *finder)
{
    if (!finder)
        return;
    g_hash_table_unref(finder->blocks);
    pair_map_clear(&finder->proofs);
    g_free(finder);
}

/* ---- Following paths ---- */

static void allow_steps(struct frame_finder *finder)
{
    finder->steps_left = machine_code_has_credit(finder->code) ? MAX_STEPS_IN_ALL : 0;
}

static struct path path_from(uint64_t address, uint64_t known)
{
    struct path path = {.address = address};
    frame_model_start(&path.model, known);
    return path;
}

static bool moves_frame(const struct instruction *instruction)
{
    uint64_t written = instruction->clobbers;
    for (size_t i = 0; i < instruction->n_moves; i++)
        if (instruction->moves[i].kind != MOVE_STORE)
            written |= REGISTER_BIT(instruction->moves[i].number);
    return written & REGISTER_BIT(REGISTER_SP);
}

/* The cases of a switch are in a table, but its range check names one of them: the default. This
 * gives the target of the last branch before the jump, if the frame is the same there, or 0. */
static uint64_t default_case(struct frame_finder *finder, uint64_t jump)
{
    uint64_t n_before = elf_image_bytes_before(machine_code_image(finder->code), jump);
    uint64_t at = jump - MIN(n_before, MAX_DISPATCH_BYTES);
    uint64_t target = 0;
    while (at < jump) {
        struct instruction instruction;
        if (!machine_code_decode(finder->code, at, &instruction))
            instruction = (struct instruction){.length = 1, .flow = FLOW_STOP};
        if (instruction.flow == FLOW_BRANCH)
            target = instruction.target;
        else if (instruction.flow != FLOW_NEXT || moves_frame(&instruction))
            target = 0;
        at += instruction.length;
    }
    return at == jump ? target : 0;
}

/* Runs one path up to its next call or its end. Those that branch off wait their turn. */
static bool follow(struct search *search, struct path *path, GQueue *waiting, struct pair_map *seen)
{
    struct frame_finder *finder = search->finder;
    while (finder->steps_left && seen->count < MAX_STEPS && !pair_map_get(seen, path->address, 0)) {
        finder->steps_left--;
        pair_map_put(seen, path->address, 0, 1);
        struct instruction instruction;
        if (!machine_code_decode(finder->code, path->address, &instruction))
            break;
        enum verdict verdict = search->judge(search, path, &instruction);
        if (verdict != GO_ON)
            return verdict == FOUND;
        if (instruction.flow == FLOW_JUMP_BY_REGISTER && search->takes_defaults) {
            path->address = default_case(finder, path->address);
            if (!path->address)
                break;
            continue;
        }
        frame_model_run(&path->model, finder->architecture, &instruction);
        path->address += instruction.length;

        bool has_room = waiting->length < MAX_WAITING_PATHS;
        if (instruction.flow == FLOW_BRANCH && has_room) {
            struct path *other = g_memdup2(path, sizeof *path);
            other->address = instruction.target;
            g_queue_push_head(waiting, other);
        } else if (instruction.flow == FLOW_JUMP) {
            path->address = instruction.target;
        } else if (instruction.flow == FLOW_CALL && has_room) {
            g_queue_push_tail(waiting, g_memdup2(path, sizeof *path));
            break;
        } else if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH) {
            break;
        }
    }
    return false;
}

/* Paths with fewer calls come first, as each call is a chance to go astray. */
static bool run_search(struct search *search, const struct path *start)
{
    OWNED_PAIR_MAP seen = {0};
    GQueue waiting = G_QUEUE_INIT;
    g_queue_push_head(&waiting, g_memdup2(start, sizeof *start));
    bool found = false;
    while (!found && waiting.length) {
        g_autofree struct path *path = g_queue_pop_head(&waiting);
        found = follow(search, path, &waiting, &seen);
    }
    g_queue_clear_full(&waiting, g_free);
    return found;
}

/* ---- From an entry ---- */

static bool is_known_to_return(struct frame_finder *finder, uint64_t callee);

/* Whether a call made here would keep the convention, if the path began at a function's entry. */
static bool is_ready_to_call(const struct frame_finder *finder, const struct frame_model *model)
{
    int64_t depth;
    if (finder->architecture->has_link_register)
        return frame_model_has_saved(model, REGISTER_LINK);
    if (!frame_model_depth(model, &depth))
        return frame_model_has_saved(model, REGISTER_FP);
    return (depth + finder->architecture->word_bytes) % CALL_ALIGNMENT == 0;
}

static bool fits_an_entry(struct frame_finder *finder, const struct path *path,
                          const struct instruction *instruction)
{
    int64_t depth;
    if (frame_model_depth(&path->model, &depth) && depth < 0)
        return false;
    return instruction->flow != FLOW_CALL || is_ready_to_call(finder, &path->model) ||
           (!finder->architecture->has_link_register &&
            is_known_to_return(finder, instruction->target));
}

static bool has_no_frame(const struct frame_model *model)
{
    int64_t depth;
    return frame_model_depth(model, &depth) && !depth;
}

static enum verdict seek_plain_return(struct search *search, struct path *path,
                                      const struct instruction *instruction)
{
    if (instruction->flow == FLOW_RETURN && !instruction->pops_arguments &&
        has_no_frame(&path->model))
        return FOUND;
    return fits_an_entry(search->finder, path, instruction) ? GO_ON : DEAD_END;
}

static bool is_known_to_return(struct frame_finder *finder, uint64_t callee)
{
    uint32_t proof = pair_map_get(&finder->proofs, callee, 0);
    if (proof != PROOF_UNTRIED || !callee || finder->proof_depth == MAX_PROOF_DEPTH)
        return proof == PROOF_RETURNS;
    struct search search = {.finder = finder, .judge = seek_plain_return};
    struct path start = path_from(callee, UINT64_MAX);
    finder->proof_depth++;
    bool returns = run_search(&search, &start);
    finder->proof_depth--;
    if (finder->proofs.count == MAX_PROOFS_KEPT)
        pair_map_clear(&finder->proofs);
    if (returns || (!finder->proof_depth && finder->steps_left))
        pair_map_put(&finder->proofs, callee, 0, returns ? PROOF_RETURNS : PROOF_FAILED);
    return returns;
}

static enum verdict seek_goal(struct search *search, struct path *path,
                              const struct instruction *instruction)
{
    if (!fits_an_entry(search->finder, path, instruction))
        return DEAD_END;
    uint64_t inside = search->goal - path->address;
    bool is_there = instruction->flow == FLOW_CALL && inside == instruction->length - 1
                        ? search->goal_may_end_call
                        : search->goal_may_start && !inside;
    if (is_there)
        search->found = *path;
    return is_there ? FOUND : GO_ON;
}

/* A switch jumps to an address that it has worked out. A tail call jumps to one that it was handed,
 * or first takes down its frame. */
static bool is_tail_call(const struct frame_finder *finder, const struct frame_model *model,
                         const struct instruction *instruction)
{
    if (instruction->flow != FLOW_JUMP_BY_REGISTER || instruction->jump_register == NO_REGISTER ||
        !has_no_frame(model))
        return false;
    uint64_t preserved = finder->architecture->preserved;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (preserved & REGISTER_BIT(i) && frame_model_has_saved(model, i))
            return true;
    struct symbolic target = model->registers[instruction->jump_register];
    bool is_argument = target.base == REGISTER_SP ? finder->architecture == &architecture_x86
                                                  : !(preserved & REGISTER_BIT(target.base));
    return symbolic_has_base(target) && is_argument;
}

/* Looks for something that only a path from a true entry would get right. */
static enum verdict seek_confirmation(struct search *search, struct path *path,
                                      const struct instruction *instruction)
{
    if (instruction->flow == FLOW_CALL && is_ready_to_call(search->finder, &path->model))
        return FOUND;
    if (instruction->flow == FLOW_RETURN || instruction->flow == FLOW_JUMP_BY_POINTER)
        return has_no_frame(&path->model) ? FOUND : DEAD_END;
    if (is_tail_call(search->finder, &path->model, instruction))
        return FOUND;
    return fits_an_entry(search->finder, path, instruction) ? GO_ON : DEAD_END;
}

struct entry {
    uint64_t address;
    uint64_t callee_before; /* 0 unless it follows a call to a fixed address */
};

static bool is_zero_byte(const struct frame_finder *finder, uint64_t address)
{
    uint8_t byte;
    return elf_image_read(machine_code_image(finder->code), address, &byte, 1) && !byte;
}

/* A function starts where the code before it does not run on, and no branch leads. Decoding x86
 * from any byte falls into step within a few instructions. */
static GArray *sweep_block(struct frame_finder *finder, uint64_t block, uint64_t first_code)
{
    GArray *entries = g_array_new(false, false, sizeof(struct entry));
    OWNED_PAIR_MAP branch_targets = {0};
    uint64_t at = MAX(first_code, block - MIN(block, RUN_UP_BYTES));
    bool may_start = at == first_code;
    for (uint64_t callee = 0; at < block + BLOCK_BYTES && at + INSTRUCTION_MAX_BYTES > at;) {
        struct instruction instruction;
        /* Linkers fill the gaps between sections with zeros. */
        if (may_start && !finder->architecture->has_link_register && is_zero_byte(finder, at))
            instruction = (struct instruction){.length = 1, .is_padding = true};
        else if (!machine_code_decode(finder->code, at, &instruction))
            instruction = (struct instruction){.length = 1};
        if (instruction.flow == FLOW_BRANCH)
            pair_map_put(&branch_targets, instruction.target, 0, 1);
        if (!instruction.is_padding) {
            if (may_start && at >= block && !pair_map_get(&branch_targets, at, 0))
                g_array_append_vals(entries, &(struct entry){at, callee}, 1);
            may_start = instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH;
            callee = instruction.flow == FLOW_CALL ? instruction.target : 0;
        }
        at += instruction.length;
    }
    return entries;
}

static const GArray *entries_in_block(struct frame_finder *finder, uint64_t block,
                                      uint64_t first_code)
{
    GArray *entries = g_hash_table_lookup(finder->blocks, GSIZE_TO_POINTER(block));
    if (entries)
        return entries;
    if (g_hash_table_size(finder->blocks) == MAX_BLOCKS_KEPT)
        g_hash_table_remove_all(finder->blocks);
    entries = sweep_block(finder, block, first_code);
    g_hash_table_insert(finder->blocks, GSIZE_TO_POINTER(block), entries);
    return entries;
}

static bool leads_to_goal(struct search *search, const struct entry *entry)
{
    struct frame_finder *finder = search->finder;
    struct path path = path_from(entry->address, UINT64_MAX);
    if (!run_search(search, &path) || is_known_to_return(finder, entry->callee_before))
        return false;
    struct search check = {.finder = finder, .judge = seek_confirmation, .takes_defaults = true};
    OWNED(unwind_rule) rule = frame_model_rule_for_end(&search->found.model, finder->architecture);
    return rule && run_search(&check, &search->found);
}

/* Leaves in `search` the path from that entry to its goal. */
static bool find_entry(struct search *search, uint64_t *start)
{
    struct frame_finder *finder = search->finder;
    uint64_t goal = search->goal;
    uint64_t first_code = goal - elf_image_bytes_before(machine_code_image(finder->code), goal);
    unsigned n_tried = 0;
    uint64_t block = goal - goal % BLOCK_BYTES;
    for (int n_back = 0; n_back < MAX_BLOCKS_BACK && finder->steps_left; n_back++) {
        const GArray *entries = entries_in_block(finder, block, first_code);
        for (guint i = entries->len; i-- > 0;) {
            const struct entry *entry = &g_array_index(entries, struct entry, i);
            if (entry->address > goal)
                continue;
            if (n_tried++ == MAX_ENTRIES_TRIED)
                return false;
            *start = entry->address;
            if (leads_to_goal(search, entry))
                return true;
        }
        if (block <= first_code)
            break;
        block -= BLOCK_BYTES;
    }
    return false;
}

static struct unwind_rule *look_back(struct frame_finder *finder, uint64_t address, bool is_return)
{
    struct search search = {.finder = finder,
                            .judge = seek_goal,
                            .goal = address,
                            .goal_may_start = !is_return,
                            .goal_may_end_call = is_return};
    if (!find_entry(&search, &(uint64_t){0}))
        return NULL;
    if (is_return)
        frame_model_run(&search.found.model, finder->architecture,
                        &(struct instruction){.flow = FLOW_CALL});
    return frame_model_rule_for_end(&search.found.model, finder->architecture);
}

bool frame_finder_function_start(struct frame_finder *finder, uint64_t address, uint64_t *start)
{
    allow_steps(finder);
    struct search search = {.finder = finder,
                            .judge = seek_goal,
                            .goal = address,
                            .goal_may_start = true,
                            .goal_may_end_call = true};
    return find_entry(&search, start);
}

/* ---- On to a return ---- */

static void note_call(struct path *path)
{
    struct symbolic sp = path->model.registers[REGISTER_SP];
    if (sp.kind != SYMBOLIC_SUM)
        return;
    if (sp.base != path->call_base)
        path->call_remainders = 0;
    path->call_base = sp.base;
    path->call_remainders |= 1U << (uint32_t)sp.offset % CALL_ALIGNMENT;
}

static enum verdict seek_return(struct search *search, struct path *path,
                                const struct instruction *instruction)
{
    struct frame_finder *finder = search->finder;
    if (instruction->flow == FLOW_CALL &&
        !(search->proves_calls && is_known_to_return(finder, instruction->target)))
        note_call(path);
    if (instruction->flow != FLOW_RETURN && instruction->flow != FLOW_JUMP_BY_POINTER)
        return GO_ON;

    OWNED(unwind_rule) rule = frame_model_rule_for_start(&path->model, finder->architecture);
    if (!rule || (rule->cfa.kind == RECIPE_REGISTER && rule->cfa.from == path->call_base &&
                  path->call_remainders & ~(1U << rule->cfa.offset % CALL_ALIGNMENT)))
        return DEAD_END;
    search->rule = MOVE(rule);
    return FOUND;
}

static bool was_call_that_returns(struct frame_finder *finder, uint64_t return_address)
{
    enum {
        X86_CALL_BYTES = 5
    };
    struct instruction call;
    return machine_code_decode(finder->code, return_address - X86_CALL_BYTES, &call) &&
           call.flow == FLOW_CALL && call.length == X86_CALL_BYTES &&
           is_known_to_return(finder, call.target);
}

static struct unwind_rule *look_ahead(struct frame_finder *finder, uint64_t address, bool is_return,
                                      bool proves_calls)
{
    uint64_t known =
        is_return ? finder->architecture->preserved | REGISTER_BIT(REGISTER_SP) : UINT64_MAX;
    struct search search = {.finder = finder,
                            .judge = seek_return,
                            .proves_calls = proves_calls,
                            .takes_defaults = true};
    struct path start = path_from(address + is_return, known);
    if (is_return && !(proves_calls && was_call_that_returns(finder, start.address)))
        note_call(&start);
    run_search(&search, &start);
    return search.rule;
}

struct unwind_rule *frame_finder_look_ahead(struct frame_finder *finder, uint64_t address,
                                            bool is_return)
{
    allow_steps(finder);
    return look_ahead(finder, address, is_return, false);
}

struct unwind_rule *frame_finder_find(struct frame_finder *finder, uint64_t address, bool is_return)
{
    struct unwind_rule *rule = frame_finder_look_ahead(finder, address, is_return);
    if (!rule)
        rule = look_back(finder, address, is_return);
    /* Last, because a callee that can return may not do so for these arguments. */
    if (!rule && !finder->architecture->has_link_register)
        rule = look_ahead(finder, address, is_return, true);
    return rule;
}
