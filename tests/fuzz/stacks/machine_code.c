/* machine_code.c: code with no unwind data. The first byte picks its architecture. */
#include "fuzz.h"

#include "../../unit/stacks/made_elf.h"
#include "object/frame_finder.h"
#include "object/landmark.h"

enum {
    MAX_PROBES = 8,
};

static void check(const struct unwind_rule *rule)
{
    for (size_t i = 0; rule && i < rule->n_saved; i++)
        REQUIRE(rule->saved[i].into < REGISTER_COUNT);
    REQUIRE(!rule || rule->outermost || unwind_rule_recipe(rule, REGISTER_PC));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint16_t machines[] = {EM_X86_64, EM_386, EM_AARCH64};
    if (size < 2)
        return 0;
    struct made_section text = {".text", data + 1, size - 1};
    OWNED(made_elf) made = made_elf_new(machines[data[0] % COUNT_OF(machines)], &text, 1);
    OWNED(machine_code) code = machine_code_new(made->image);
    OWNED(frame_finder) finder = frame_finder_new(code);
    for (size_t inside = 0; inside < text.size; inside += text.size / MAX_PROBES + 1) {
        uint64_t address = MADE_START + inside;
        bool is_return = machine_code_follows_call(code, address + 1);
        OWNED(unwind_rule) known = landmark_rule(made->image, address, is_return);
        OWNED(unwind_rule) read = frame_finder_find(finder, address, is_return);
        check(known);
        check(read);
        machine_code_keeps_stack(code, MADE_START, address);
    }
    return 0;
}
