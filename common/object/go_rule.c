#include "object/go_rule.h"

#include <string.h>

enum {
    DIRECT_CALL_BYTES = 5,
    MAX_FUNCTION_BYTES = 16 << 10,
};

enum role {
    ROLE_PLAIN,
    ROLE_ROOT,
    ROLE_DEPARTS,  /* it leaves its stack for another, and never returns */
    ROLE_INJECTED, /* a signal handler has made it look called */
    ROLE_SWITCH,   /* it may run the rest of itself on another stack */
    ROLE_CALLBACK, /* it has moved from C's stack to the goroutine's, and made a frame there */
};

static const struct {
    const char *function;
    enum role role;
} roles[] = {
    {"runtime.goexit", ROLE_ROOT},
    {"runtime.mstart", ROLE_ROOT},
    {"runtime.rt0_go", ROLE_ROOT},
    /* The scheduler starts its own stack afresh, and the goroutine may by now run elsewhere. */
    {"runtime.mcall", ROLE_DEPARTS},
    {"runtime.morestack", ROLE_DEPARTS},
    {"runtime.gogo", ROLE_DEPARTS},
    {"gogo", ROLE_DEPARTS},
    {"runtime.asyncPreempt", ROLE_INJECTED},
    {"runtime.sigpanic", ROLE_INJECTED},
    {"runtime.cgocallback", ROLE_CALLBACK},
    /* From Go 1.17 on, the tables themselves mark such functions. */
    {"runtime.asmcgocall", ROLE_SWITCH},
    {"runtime.nanotime1", ROLE_SWITCH},
    {"runtime.systemstack", ROLE_SWITCH},
    {"runtime.walltime1", ROLE_SWITCH},
};

static enum role role_of(const struct go_place *place)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strcmp(place->function, roles[i].function) == 0)
            return roles[i].role;
    return place->writes_sp ? ROLE_SWITCH : ROLE_PLAIN;
}

static void add(struct unwind_rule *rule, int kind, unsigned into, unsigned from, int64_t offset)
{
    unwind_rule_add(rule,
                    (struct unwind_recipe){
                        .kind = kind, .into = into, .from = from, .offset = (uint64_t)offset});
}

static struct unwind_rule *x86_rule(const struct architecture *architecture, uint64_t frame_bytes,
                                    bool is_return)
{
    int64_t word = architecture->word_bytes;
    struct unwind_rule *rule = unwind_rule_new(REGISTER_SP, frame_bytes + (uint64_t)word);
    unwind_rule_add_slot(rule, REGISTER_PC, -word);
    /* The tables do not say where in a prologue the frame pointer is saved. */
    rule->framed = frame_bytes && architecture == &architecture_x86_64;
    if (rule->framed)
        add(rule, is_return ? RECIPE_AT_CFA : RECIPE_FRAME_RECORD, REGISTER_FP, 0, -2 * word);
    return rule;
}

/* The return address is at the stack pointer, and the caller's frame pointer just below it. */
static struct unwind_rule *arm64_rule(uint64_t frame_bytes, bool is_return, bool is_injected)
{
    /* An injected call has first pushed the link register of the code that it interrupted. */
    int64_t pushed = is_injected ? 16 : 0;
    struct unwind_rule *rule = unwind_rule_new(REGISTER_SP, frame_bytes + (uint64_t)pushed);
    if (is_injected)
        unwind_rule_add_slot(rule, REGISTER_LINK, -pushed);
    rule->framed = frame_bytes;
    if (!frame_bytes) {
        add(rule, RECIPE_REGISTER, REGISTER_PC, REGISTER_LINK, 0);
        return rule;
    }
    add(rule, RECIPE_AT_REGISTER, REGISTER_PC, REGISTER_SP, 0);
    add(rule, is_return ? RECIPE_AT_REGISTER : RECIPE_LOST, REGISTER_FP, REGISTER_SP, -8);
    return rule;
}

static struct unwind_rule *dead_end(void)
{
    struct unwind_rule *rule = unwind_rule_new(REGISTER_SP, 0);
    rule->cfa.kind = RECIPE_LOST;
    return rule;
}

/* The frame pointer still points into the stack that was left. */
static struct unwind_rule *switched_rule(const struct architecture *architecture,
                                         uint64_t frame_bytes)
{
    /* Before Go 1.21, systemstack and asmcgocall have no frame on x86-64. It is then the frame
     * pointer of their caller, whose own address is lost. On arm64, older releases were seen to
     * leave a chain that does not reach the goroutine's start, so it is never fully trusted. */
    bool skips = !frame_bytes || architecture->has_link_register;
    uint64_t cfa = architecture->has_link_register ? 8 + frame_bytes : 16;
    struct unwind_rule *rule = unwind_rule_new(REGISTER_FP, cfa);
    add(rule, RECIPE_AT_REGISTER, REGISTER_PC, REGISTER_FP, 8);
    add(rule, RECIPE_AT_REGISTER, REGISTER_FP, REGISTER_FP, 0);
    rule->switches = true;
    rule->skips = skips;
    return rule;
}

static struct unwind_rule *rule_after_switch(const struct go_place *place,
                                             const struct architecture *architecture,
                                             struct frame_finder *finder, uint64_t address,
                                             bool is_return)
{
    if (is_return && architecture != &architecture_x86)
        return switched_rule(architecture, place->frame_bytes);
    struct unwind_rule *rule = frame_finder_look_ahead(finder, address, is_return);
    if (!rule)
        return dead_end();
    rule->framed = unwind_rule_has_frame_record(rule, architecture);
    rule->has_moved = true;
    return rule;
}

struct unwind_rule *go_rule_new(const struct go_place *place, struct machine_code *code,
                                struct frame_finder *finder, uint64_t address, bool is_return)
{
    const struct architecture *architecture = elf_image_architecture(machine_code_image(code));
    enum role role = role_of(place);
    bool may_have_switched = role == ROLE_SWITCH || (role == ROLE_CALLBACK && !is_return);
    if (may_have_switched && !machine_code_keeps_stack(code, place->entry, address))
        return rule_after_switch(place, architecture, finder, address, is_return);

    struct unwind_rule *rule =
        architecture->has_link_register
            ? arm64_rule(place->frame_bytes, is_return, role == ROLE_INJECTED)
            : x86_rule(architecture, place->frame_bytes, is_return);
    rule->outermost = role == ROLE_ROOT || (role == ROLE_DEPARTS &&
                                            !machine_code_keeps_stack(code, place->entry, address));
    /* A callback's frame returns to the very start of a function that stands for the C frames. */
    rule->interrupts = role == ROLE_INJECTED || role == ROLE_CALLBACK;
    rule->skips = role == ROLE_CALLBACK;
    return rule;
}

struct go_hidden_call go_rule_find_hidden(const struct go_table *table, struct machine_code *code,
                                          uint64_t in_caller, uint64_t in_switch)
{
    struct go_hidden_call found = {0};
    struct instruction call;
    struct go_place the_switch;
    if (elf_image_architecture(machine_code_image(code)) != &architecture_x86_64 ||
        !machine_code_has_credit(code) || !go_table_place(table, in_switch, &the_switch) ||
        !machine_code_decode(code, in_caller + 1 - DIRECT_CALL_BYTES, &call) ||
        call.flow != FLOW_CALL || call.length != DIRECT_CALL_BYTES || !call.target)
        return found;

    struct instruction next;
    struct go_place place;
    for (uint64_t at = call.target; at - call.target < MAX_FUNCTION_BYTES; at += next.length) {
        if (!machine_code_decode(code, at, &next))
            break;
        if (next.flow != FLOW_CALL && next.flow != FLOW_RETURN)
            continue;
        if (!go_table_place(table, at, &place) || place.entry != call.target)
            return found;
        if (next.flow == FLOW_CALL && next.target == the_switch.entry)
            found = found.address ? (struct go_hidden_call){call.target, false}
                                  : (struct go_hidden_call){at + next.length - 1, true};
    }
    /* The rest of the function is unread, and may hold another. */
    return (struct go_hidden_call){found.address ? call.target : 0, false};
}
