#include "object/landmark.h"

#include <string.h>

enum {
    MAX_PATTERN_BYTES = 32,
    NONE = REGISTER_COUNT,
};

struct landmark {
    const struct architecture *architecture;
    const char *pattern; /* two hexadecimal digits for a byte, or two dots for any */
    struct unwind_rule *(*make_rule)(const struct architecture *architecture, size_t inside);
    bool is_trampoline;
};

static struct unwind_rule *outermost(G_GNUC_UNUSED const struct architecture *architecture,
                                     G_GNUC_UNUSED size_t inside)
{
    struct unwind_rule *rule = unwind_rule_new(REGISTER_SP, 0);
    rule->outermost = true;
    return rule;
}

/* A coroutine's first function returns here, though nothing called it from here. */
static struct unwind_rule *under_coroutine(const struct architecture *architecture, size_t inside)
{
    struct unwind_rule *rule = outermost(architecture, inside);
    rule->signal_frame = true;
    return rule;
}

/* No one rule fits both threads that come out of clone, so glibc's tables end before it. */
static struct unwind_rule *after_clone(const struct architecture *architecture,
                                       G_GNUC_UNUSED size_t inside)
{
    struct unwind_rule *rule = unwind_rule_new(REGISTER_SP, 0);
    rule->after_clone = true;
    if (architecture->has_link_register) {
        unwind_rule_add(rule, (struct unwind_recipe){.kind = RECIPE_REGISTER,
                                                     .into = REGISTER_PC,
                                                     .from = REGISTER_LINK});
    } else {
        rule->cfa.offset = architecture->word_bytes;
        unwind_rule_add_slot(rule, REGISTER_PC, -(int64_t)architecture->word_bytes);
    }
    return rule;
}

/* The kernel has stored these registers in a row, `start` bytes above the stack pointer. */
static struct unwind_rule *signal_rule(const struct architecture *architecture, uint64_t start,
                                       const uint8_t *numbers, size_t count)
{
    struct unwind_rule *rule = unwind_rule_new(REGISTER_SP, 0);
    rule->signal_frame = rule->interrupts = true;
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != NONE)
            unwind_rule_add_slot(rule, numbers[i], (int64_t)(start + i * architecture->word_bytes));
    return rule;
}

static struct unwind_rule *signal_x86_64(const struct architecture *architecture,
                                         G_GNUC_UNUSED size_t inside)
{
    static const uint8_t numbers[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16};
    return signal_rule(architecture, 40, numbers, COUNT_OF(numbers));
}

/* The sigcontext of 32-bit x86, after its four segment registers. */
static const uint8_t x86_context[] = {5, 4, 6, 7, 3, 1, 2, 0, NONE, NONE, 16};

static struct unwind_rule *signal_x86(const struct architecture *architecture, size_t inside)
{
    /* Its first instruction pops the signal's number. */
    return signal_rule(architecture, inside ? 16 : 20, x86_context, COUNT_OF(x86_context));
}

static struct unwind_rule *signal_x86_with_info(const struct architecture *architecture,
                                                G_GNUC_UNUSED size_t inside)
{
    return signal_rule(architecture, 176, x86_context, COUNT_OF(x86_context));
}

static struct unwind_rule *signal_arm64(const struct architecture *architecture,
                                        G_GNUC_UNUSED size_t inside)
{
    return signal_rule(architecture, 312, architecture->from_dwarf, architecture->n_registers);
}

static const struct landmark landmarks[] = {
    /* mov $SYS_rt_sigreturn, and a system call */
    {&architecture_x86_64, "48c7c00f0000000f05", signal_x86_64, true},
    {&architecture_x86_64, "b80f0000000f05", signal_x86_64, true},
    {&architecture_x86, "58b877000000cd80", signal_x86, true},
    {&architecture_x86, "b8ad000000cd80", signal_x86_with_info, true},
    {&architecture_arm64, "681180d2010000d4", signal_arm64, true},
    /* what glibc's makecontext and Boost's make_fcontext put under a coroutine */
    {&architecture_x86_64, "4889dc488b3c244885ff", under_coroutine, true},
    {&architecture_x86_64, "f30f1efa4889dc488b3c244885ff", under_coroutine, true},
    {&architecture_x86, "8d249c833c2400", under_coroutine, true},
    {&architecture_arm64, "e00313aa......b5", under_coroutine, true},
    {&architecture_arm64, "....03d5e00313aa......b5", under_coroutine, true},
    {&architecture_x86_64, "4831ffe8........f4", under_coroutine, true},
    /* glibc's clone and clone3: the system call, and the branches on its result */
    {&architecture_x86_64, "0f054885c07c..74..c3", after_clone, false},
    {&architecture_arm64, "010000d41f0000f1......54......54c0035fd6", after_clone, false},
    /* musl's clone: the same, and then the new thread's call of its function */
    {&architecture_x86_64, "0f0585c0750f31ed5f", after_clone, false},
    {&architecture_x86_64, "5f41ffd189c731c0b03c0f05", outermost, false},
    {&architecture_arm64, "010000d4400000b4c0035fd6", after_clone, false},
    {&architecture_arm64, "e103c1a820003fd6a80b80d2010000d4", outermost, false},
    /* musl's _start, which clears the frame pointer and aligns the stack */
    {&architecture_x86_64, "4831ed4889e7488d35........4883e4f0e8........", outermost, false},
};

static bool matches(const char *pattern, const uint8_t *code)
{
    for (; *pattern; pattern += 2, code++)
        if (*pattern != '.' &&
            *code != (g_ascii_xdigit_value(pattern[0]) << 4 | g_ascii_xdigit_value(pattern[1])))
            return false;
    return true;
}

/* The entry point of glibc's dynamic loader begins by passing the stack pointer to a call. */
static bool is_in_loader_entry(const struct elf_image *image, uint64_t address)
{
    enum {
        LENGTH = 80
    };
    uint8_t code[8];
    uint64_t entry = elf_image_entry(image);
    return address - entry < LENGTH && elf_image_read(image, entry, code, sizeof code) &&
           (matches("4889e7e8", code) || matches("89e083ec0c50e8", code));
}

struct unwind_rule *landmark_rule(const struct elf_image *image, uint64_t address, bool is_return)
{
    const struct architecture *architecture = elf_image_architecture(image);
    uint8_t around[2 * MAX_PATTERN_BYTES + 1] = {0};
    uint8_t *here = around + MAX_PATTERN_BYTES;
    size_t n_before = MIN(MAX_PATTERN_BYTES, elf_image_bytes_before(image, address));
    elf_image_read_some(image, address - n_before, here - n_before,
                        n_before + MAX_PATTERN_BYTES + 1);

    for (const struct landmark *mark = landmarks; mark < landmarks + COUNT_OF(landmarks); mark++) {
        if (mark->architecture != architecture)
            continue;
        if (is_return && mark->is_trampoline) {
            if (matches(mark->pattern, here + 1))
                return mark->make_rule(architecture, 0);
            continue;
        }
        for (size_t inside = 0; inside < strlen(mark->pattern) / 2; inside++)
            if (matches(mark->pattern, here - inside))
                return mark->make_rule(architecture, inside);
    }
    return is_in_loader_entry(image, address) ? outermost(architecture, 0) : NULL;
}
