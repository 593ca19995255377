#include "broker/counting/recipes.h"

#include <string.h>

/* Since Ice Lake. The kernel gives each share in slots, and only in a group that `slots` leads. */
static const struct ingredient intel_metrics[] = {
    {"slots", "slots", false},
    {"retiring", "topdown-retiring", false},
    {"bad_speculation", "topdown-bad-spec", false},
    {"frontend", "topdown-fe-bound", false},
    {"backend", "topdown-be-bound", false},
    {0},
};

static const struct ingredient intel_efficient[] = {
    {"retiring", "topdown-retiring", false},
    {"bad_speculation", "topdown-bad-spec", false},
    {"frontend", "topdown-fe-bound", false},
    {"backend", "topdown-be-bound", false},
    {0},
};

/* Sandy Bridge to Cascade Lake. */
static const struct ingredient intel_bubbles[] = {
    {"slots", "topdown-total-slots", false},         {"retiring", "topdown-slots-retired", false},
    {"issued", "topdown-slots-issued", false},       {"frontend", "topdown-fetch-bubbles", false},
    {"recovery", "topdown-recovery-bubbles", false}, {0},
};

/* Five, since the NMI watchdog holds one of the six counters. What the other thread of the core
 * took is the rest. */
static const struct ingredient amd_dispatch[] = {
    {"cycles", "event=0x76", false},
    {"retiring", "event=0xc1", false},
    {"issued", "event=0xaa,umask=0x07", false},
    {"frontend", "event=0x1a0,umask=0x01", false},
    {"backend", "event=0x1a0,umask=0x1e", false},
    {0},
};

static const struct ingredient arm_stalls[] = {
    {"cycles", "cpu_cycles", false},          {"operations_retired", "op_retired", false},
    {"operations_issued", "op_spec", false},  {"frontend", "stall_slot_frontend", false},
    {"backend", "stall_slot_backend", false}, {0},
};

/* FP_ARITH_INST_RETIRED, by the operations in one instruction. A fused one is counted twice. */
static const struct ingredient intel_arithmetic[] = {
    {"scalar_flops", "event=0xc7,umask=0x03", false},
    {"vectors_of_2", "event=0xc7,umask=0x04", true},
    {"vectors_of_4", "event=0xc7,umask=0x18", true},
    {"vectors_of_8", "event=0xc7,umask=0x60", true},
    {"vectors_of_16", "event=0xc7,umask=0x80", true},
    {0},
};

static const struct ingredient zen1_flops[] = {{"flops", "event=0x03,umask=0xff", false}, {0}};
static const struct ingredient zen2_flops[] = {{"flops", "event=0x03,umask=0x0f", false}, {0}};

/* The second and third are the scalar and the packed micro-operations that retired. */
static const struct ingredient zen4_flops[] = {
    {"flops", "event=0x03,umask=0x0f", false},
    {"scalar_operations", "event=0x08,umask=0x04", true},
    {"vector_operations", "event=0x08,umask=0x38", true},
    {0},
};

/* FP_FIXED_OPS_SPEC, FP_SCALE_OPS_SPEC (for each 128 bits of vector), VFP_SPEC and ASE_SPEC. Cores
 * with SVE have all four. */
static const struct ingredient arm_sve_flops[] = {
    {"flops", "event=0x80c1", false},
    {"scalable_flops", "event=0x80c0", false},
    {"scalar_operations", "event=0x75", false},
    {"vector_operations", "event=0x74", false},
    {0},
};

static bool is_published(const struct processor *processor, const char *core,
                         const struct ingredient *ingredient)
{
    while (ingredient->role && pmu_has_event(processor->devices, core, ingredient->terms))
        ingredient++;
    return !ingredient->role;
}

/* Which Zen it is, or 0. */
static unsigned zen_of(const struct processor *processor)
{
    unsigned model = processor->model;
    if (processor->maker != MAKER_AMD)
        return 0;
    switch (processor->family) {
    case 0x17:
        return model < 0x30 ? 1 : 2;
    case 0x19:
        return model < 0x10 || (model >= 0x20 && model < 0x60) ? 3 : 4;
    case 0x1a:
        return model < 0x50 || (model >= 0x60 && model < 0x80) ? 5 : 0;
    default:
        return 0;
    }
}

static struct recipe find_topdown(const struct processor *processor, const char *core)
{
    const struct ingredient *const intel[] = {intel_metrics, intel_efficient, intel_bubbles};
    for (size_t i = 0; i < COUNT_OF(intel); i++)
        if (is_published(processor, core, intel[i]))
            return (struct recipe){intel[i], 0};
    if (zen_of(processor) >= 4)
        return (struct recipe){amd_dispatch, zen_of(processor) == 4 ? 6 : 8};
    unsigned slots = (unsigned)pmu_capability(processor->devices, core, "slots");
    return (struct recipe){slots && is_published(processor, core, arm_stalls) ? arm_stalls : NULL,
                           slots};
}

/* Broadwell and the large cores since. Before it, and on small cores, 0xc7 means something else. */
static bool has_intel_arithmetic(const struct processor *processor, const char *core)
{
    static const uint8_t before_metrics[] = {0x3d, 0x47, 0x4f, 0x56, 0x4e, 0x5e,
                                             0x55, 0x8e, 0x9e, 0xa5, 0xa6};
    return processor->maker == MAKER_INTEL &&
           (is_published(processor, core, intel_metrics) ||
            (processor->family == 6 &&
             memchr(before_metrics, (int)processor->model, sizeof before_metrics)));
}

static struct recipe find_flops(const struct processor *processor, const char *core)
{
    static const struct ingredient *const by_zen[] = {NULL,       zen1_flops, zen2_flops,
                                                      zen2_flops, zen4_flops, zen4_flops};
    if (has_intel_arithmetic(processor, core))
        return (struct recipe){intel_arithmetic, 0};
    if (processor->sve_quadwords)
        return (struct recipe){arm_sve_flops, processor->sve_quadwords};
    return (struct recipe){by_zen[zen_of(processor)], 0};
}

struct recipe recipes_find(enum dish dish, const struct processor *processor, const char *core)
{
    return dish == DISH_TOPDOWN ? find_topdown(processor, core) : find_flops(processor, core);
}
