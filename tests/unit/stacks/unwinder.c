#include "unit.h"

#include "worker/unwind/unwinder.h"

#include <dwarf.h>
#include <inttypes.h>

/* A made-up program. Each function is 0x100 bytes long, and has one rule or none. */
enum {
    START = 0x100,      /* outermost */
    PLAIN = 0x200,      /* 8 bytes of locals */
    FRAMED = 0x300,     /* found through rbp */
    EPILOGUE = 0x400,   /* has just popped rbp */
    TRAMPOLINE = 0x500, /* PC and SP of the interrupted code are on its stack */
    NO_RULE = 0x600,
    UNREADABLE = 0x700,
    STUCK = 0x800,    /* its caller has the same SP */
    CLONE = 0x900,    /* both threads come out of it */
    INFERRED = 0xa00, /* like PLAIN, but by its machine code */
    MISTAKEN = 0xb00, /* its stated rule leaves out its locals */
    SWITCHED = 0xc00, /* runs on another stack than its caller */
    LINKED = 0xd00,   /* an arm64 leaf */
    UNMAPPED = 0xe00,
    NOT_A_CALL = 0x77, /* within each function */

    SP = 0x7000,
    OTHER_STACK = 0x3000,
    MAX_FRAMES = 8,
};

#define AT_CFA(number, distance)                                                                   \
    ((struct unwind_recipe){                                                                       \
        .kind = RECIPE_AT_CFA, .into = (number), .offset = (uint64_t)(distance)})

static struct unwind_rule *rules[UNMAPPED >> 8];

/* CFA = base + size, with the return address just below, and below that rbp if it is saved. */
static struct unwind_rule *new_rule(unsigned base, uint64_t size, bool saves_fp)
{
    struct unwind_rule *rule = unwind_rule_new(base, size);
    if (saves_fp)
        unwind_rule_add_slot(rule, REGISTER_FP, -16);
    unwind_rule_add_slot(rule, REGISTER_PC, -8);
    return rule;
}

static void make_rules(void)
{
    static Dwarf_Op saved_sp[] = {{.atom = DW_OP_breg7, .number = 8}, {.atom = DW_OP_deref}};
    static Dwarf_Op saved_pc[] = {{.atom = DW_OP_breg7}};
    rules[START >> 8] = g_new0(struct unwind_rule, 1);
    rules[START >> 8]->outermost = true;
    rules[PLAIN >> 8] = new_rule(REGISTER_SP, 16, false);
    rules[FRAMED >> 8] = new_rule(REGISTER_FP, 16, true);
    rules[FRAMED >> 8]->framed = true;
    rules[INFERRED >> 8] = new_rule(REGISTER_SP, 16, false);
    rules[INFERRED >> 8]->inferred = true;
    rules[MISTAKEN >> 8] = new_rule(REGISTER_SP, 8, false);
    rules[SWITCHED >> 8] = new_rule(REGISTER_FP, 16, true);
    rules[SWITCHED >> 8]->switches = true;
    rules[LINKED >> 8] = unwind_rule_new(REGISTER_SP, 0);
    unwind_rule_add(rules[LINKED >> 8], (struct unwind_recipe){.kind = RECIPE_REGISTER,
                                                               .into = REGISTER_PC,
                                                               .from = REGISTER_LINK});
    rules[EPILOGUE >> 8] = new_rule(REGISTER_SP, 8, true);
    rules[CLONE >> 8] = new_rule(REGISTER_SP, 8, false);
    rules[CLONE >> 8]->after_clone = true;

    struct unwind_rule *stuck = rules[STUCK >> 8] = new_rule(REGISTER_SP, 0, false);
    stuck->saved[0] = AT_CFA(REGISTER_PC, 0);

    struct unwind_rule *signal = rules[TRAMPOLINE >> 8] = new_rule(REGISTER_SP, 0, false);
    signal->signal_frame = signal->interrupts = true;
    signal->cfa = (struct unwind_recipe){.kind = RECIPE_EXPRESSION, .ops = saved_sp, .n_ops = 2};
    signal->saved[0] = (struct unwind_recipe){
        .kind = RECIPE_AT_EXPRESSION, .into = REGISTER_PC, .ops = saved_pc, .n_ops = 1};
}

/* A frame's handle is the address that was asked about. */
static struct unwind_code find(G_GNUC_UNUSED void *context, uint64_t address, enum arrival arrival)
{
    if (address < START || address >= UNMAPPED ||
        (arrival == ARRIVAL_DOUBTED && (address & 0xff) == NOT_A_CALL - 1))
        return (struct unwind_code){0};
    if (arrival == ARRIVAL_AGAIN && address >> 8 == MISTAKEN >> 8)
        return (struct unwind_code){.frame = rules, .rule = rules[INFERRED >> 8]};
    return (struct unwind_code){.frame = GSIZE_TO_POINTER(address),
                                .rule = rules[address >> 8],
                                .has_unread_rules = address >> 8 == UNREADABLE >> 8};
}

#define RANGE(start, ...)                                                                          \
    ((struct stack_range){start, (const uint8_t *)(uint64_t[]){__VA_ARGS__},                       \
                          sizeof((uint64_t[]){__VA_ARGS__})})

struct scene {
    uint64_t pc;
    uint64_t fp;
    uint64_t result;
    uint64_t link; /* makes it arm64 */
    struct stack_range chain;
    struct stack_range stack;
    struct stack_range other_stack;
};

static void assert_walk(struct scene scene, const char *expected_frames, Pcd__Walk expected_end)
{
    if (!rules[START >> 8])
        make_rules();
    struct registers registers = {0};
    registers_set(&registers, REGISTER_PC, scene.pc);
    registers_set(&registers, REGISTER_SP, SP);
    registers_set(&registers, REGISTER_FP, scene.fp);
    registers_set(&registers, REGISTER_RESULT, scene.result);
    registers_set(&registers, REGISTER_LINK, scene.link);
    const struct stack_range ranges[] = {scene.stack, scene.other_stack};
    void *frames[MAX_FRAMES];
    struct unwinder unwinder = {.architecture =
                                    scene.link ? &architecture_arm64 : &architecture_x86_64,
                                .chain = {scene.chain.bytes, scene.chain.size / sizeof(uint64_t)},
                                .find = find,
                                .frames = frames,
                                .max_frames = MAX_FRAMES};
    Pcd__Walk end = unwinder_walk(&unwinder, &registers, &(struct stack_memory){ranges, 2, 8});

    g_autoptr(GString) seen = g_string_new(NULL);
    for (size_t i = 0; i < unwinder.n_frames; i++)
        g_string_append_printf(seen, "%s%" PRIxPTR, i ? " " : "", (uintptr_t)frames[i]);
    assert_string_equal(seen->str, expected_frames);
    assert_int_equal(end, expected_end);
}

TEST(walk_reaches_the_outermost_frame_and_callers_point_into_their_calls)
{
    struct scene scene = {
        .pc = PLAIN, .fp = SP + 24, .stack = RANGE(SP, 0, FRAMED + 0x11, 0, 0, START + 0x21)};
    assert_walk(scene, "200 310 120", PCD__WALK__WALK_COMPLETE);
}

TEST(call_that_ends_a_function_is_unwound_by_that_function)
{
    struct scene scene = {.pc = PLAIN, .stack = RANGE(SP, 0, START + 0x100)};
    assert_walk(scene, "200 1ff", PCD__WALK__WALK_COMPLETE);
}

TEST(stack_deeper_than_the_copy_is_cut_there)
{
    struct scene scene = {.pc = PLAIN, .stack = RANGE(SP, 0, PLAIN + 0x11, 0)};
    assert_walk(scene, "200 210", PCD__WALK__WALK_CUT_COPY_ENDED);
}

TEST(slot_popped_in_an_epilogue_is_taken_from_its_register)
{
    struct scene scene = {
        .pc = EPILOGUE, .fp = SP + 8, .stack = RANGE(SP, FRAMED + 0x11, 0, START + 0x21)};
    assert_walk(scene, "400 310 120", PCD__WALK__WALK_COMPLETE);
}

TEST(signal_frame_leads_to_the_exact_instruction_even_on_a_lower_stack)
{
    struct scene scene = {.pc = PLAIN,
                          .stack = RANGE(SP, 0, TRAMPOLINE + 1, PLAIN, OTHER_STACK),
                          .other_stack = RANGE(OTHER_STACK, 0, START + 0x21)};
    assert_walk(scene, "200 501 200 120", PCD__WALK__WALK_COMPLETE);
}

TEST(signal_frames_in_a_circle_stop_at_the_frame_limit)
{
    struct scene scene = {.pc = TRAMPOLINE, .stack = RANGE(SP, TRAMPOLINE, SP)};
    assert_walk(scene, "500 500 500 500 500 500 500 500", PCD__WALK__WALK_CUT_COPY_ENDED);
}

TEST(code_with_no_rule_is_crossed_by_frame_pointer_and_says_so)
{
    struct scene scene = {
        .pc = NO_RULE, .fp = SP + 8, .stack = RANGE(SP, 0, 1, PLAIN + 0x11, 0, START + 0x21)};
    assert_walk(scene, "600 210 120", PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS);
}

TEST(zero_frame_pointer_ends_a_chain_but_does_not_make_a_leaf_complete)
{
    struct scene scene = {.pc = NO_RULE, .fp = SP, .stack = RANGE(SP, 0, NO_RULE + 0x11)};
    assert_walk(scene, "600 610", PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS);
    scene.fp = 0;
    assert_walk(scene, "600", PCD__WALK__WALK_CUT_NO_RULE);
}

TEST(frame_pointer_that_leads_back_is_not_followed)
{
    struct scene scene = {.pc = NO_RULE, .fp = SP, .stack = RANGE(SP, SP, NO_RULE + 0x11)};
    assert_walk(scene, "600 610", PCD__WALK__WALK_CUT_NO_RULE);
}

TEST(no_caller_is_guessed_in_a_file_that_could_not_be_read)
{
    struct scene scene = {.pc = UNREADABLE, .fp = SP, .stack = RANGE(SP, 0, START + 0x21)};
    assert_walk(scene, "700", PCD__WALK__WALK_CUT_NO_RULE);
}

TEST(only_the_leaf_may_share_its_stack_pointer_with_its_caller)
{
    struct scene scene = {.pc = STUCK, .stack = RANGE(SP, START + 0x21)};
    assert_walk(scene, "800 120", PCD__WALK__WALK_COMPLETE);
    scene.stack = RANGE(SP, STUCK + 0x11);
    assert_walk(scene, "800 810", PCD__WALK__WALK_CUT_NO_RULE);
}

TEST(after_clone_the_parent_has_callers_and_the_new_thread_has_none)
{
    struct scene scene = {.pc = CLONE, .result = 71, .stack = RANGE(SP, START + 0x21)};
    assert_walk(scene, "900 120", PCD__WALK__WALK_COMPLETE);
    scene.result = 0;
    assert_walk(scene, "900", PCD__WALK__WALK_COMPLETE);
}

TEST(return_to_unknown_code_adds_no_frame)
{
    struct scene scene = {.pc = PLAIN, .stack = RANGE(SP, 0, UNMAPPED + 0x11)};
    assert_walk(scene, "200", PCD__WALK__WALK_CUT_UNMAPPED);
}

TEST(inferred_rule_is_believed_only_if_it_leads_to_a_call)
{
    struct scene scene = {.pc = INFERRED, .stack = RANGE(SP, 0, START + 0x21)};
    assert_walk(scene, "a00 120", PCD__WALK__WALK_COMPLETE);
    scene.stack = RANGE(SP, 0, START + NOT_A_CALL);
    assert_walk(scene, "a00", PCD__WALK__WALK_CUT_NO_RULE);
}

TEST(machine_code_stands_in_for_a_table_that_leads_nowhere)
{
    struct scene scene = {.pc = MISTAKEN, .stack = RANGE(SP, 42, START + 0x21)};
    assert_walk(scene, "b00 120", PCD__WALK__WALK_COMPLETE);
}

TEST(signed_return_address_in_the_link_register_leads_to_the_caller)
{
    struct scene scene = {.pc = LINKED, .link = UINT64_C(0x35) << 48 | (START + 0x21)};
    assert_walk(scene, "d00 120", PCD__WALK__WALK_COMPLETE);
}

TEST(kernels_chain_leads_on_from_a_switch_of_stacks)
{
    struct scene scene = {.pc = FRAMED,
                          .fp = SP,
                          .stack = RANGE(SP, OTHER_STACK, SWITCHED + 0x11),
                          .chain = RANGE(0, FRAMED, SWITCHED + 0x11, FRAMED + 0x21, START + 0x31)};
    assert_walk(scene, "300 c10 320 130", PCD__WALK__WALK_COMPLETE);
}

TEST(kernels_chain_is_not_used_unless_it_agrees_with_the_copy)
{
    struct scene scene = {.pc = FRAMED,
                          .fp = SP,
                          .stack = RANGE(SP, OTHER_STACK, SWITCHED + 0x11),
                          .chain = RANGE(0, FRAMED, PLAIN + 0x11, FRAMED + 0x21, START + 0x31)};
    assert_walk(scene, "300 c10", PCD__WALK__WALK_CUT_COPY_ENDED);
}

TEST(kernels_chain_is_left_at_a_function_that_keeps_no_frame_pointer)
{
    struct scene scene = {
        .pc = FRAMED, .fp = OTHER_STACK, .chain = RANGE(0, FRAMED, PLAIN + 0x11, START + 0x31)};
    assert_walk(scene, "300 210", PCD__WALK__WALK_CUT_COPY_ENDED);
    scene.pc = PLAIN;
    assert_walk(scene, "200", PCD__WALK__WALK_CUT_COPY_ENDED);
}
