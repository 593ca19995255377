/* Processors that the test machine is not, as their sysfs folders and CPUID describe them. */
#include "unit.h"

#include "broker/counting/tally.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#define INTEL_FORMAT(pmu) pmu "/format/event=config:0-7", pmu "/format/umask=config:8-15"
#define METRICS(pmu)                                                                               \
    pmu "/events/topdown-retiring=event=0x00,umask=0x80",                                          \
        pmu "/events/topdown-bad-spec=event=0x00,umask=0x81",                                      \
        pmu "/events/topdown-fe-bound=event=0x00,umask=0x82",                                      \
        pmu "/events/topdown-be-bound=event=0x00,umask=0x83"

static const char *const hybrid[] = {
    "cpu_core/type=4",
    "cpu_core/cpus=0-1",
    INTEL_FORMAT("cpu_core"),
    METRICS("cpu_core"),
    "cpu_core/events/slots=event=0x00,umask=0x4",
    "cpu_atom/type=10",
    "cpu_atom/cpus=2-3",
    INTEL_FORMAT("cpu_atom"),
    METRICS("cpu_atom"),
    NULL,
};

static const char *const skylake[] = {
    "cpu/type=4",
    "cpu/format/event=config:0-7",
    "cpu/format/umask=config:8-15",
    "cpu/format/any=config:21",
    "cpu/events/topdown-total-slots=event=0x3c,umask=0x0,any=1",
    "cpu/events/topdown-total-slots.scale=2",
    "cpu/events/topdown-slots-issued=event=0xe,umask=0x1",
    "cpu/events/topdown-slots-retired=event=0xc2,umask=0x2",
    "cpu/events/topdown-fetch-bubbles=event=0x9c,umask=0x1",
    "cpu/events/topdown-recovery-bubbles=event=0xd,umask=0x1,any=1",
    NULL,
};

static const char *const amd[] = {"cpu/type=4", "cpu/format/event=config:0-7,32-35",
                                  "cpu/format/umask=config:8-15", NULL};

static const char *const neoverse[] = {
    "armv8_pmuv3_0/type=8",
    "armv8_pmuv3_0/cpus=0-3",
    "armv8_pmuv3_0/caps/slots=0x00000008",
    "armv8_pmuv3_0/format/event=config:0-15",
    "armv8_pmuv3_0/events/cpu_cycles=event=0x0011",
    "armv8_pmuv3_0/events/op_retired=event=0x003a",
    "armv8_pmuv3_0/events/op_spec=event=0x003b",
    "armv8_pmuv3_0/events/stall_slot_backend=event=0x003d",
    "armv8_pmuv3_0/events/stall_slot_frontend=event=0x003e",
    NULL,
};

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static int open_anything(G_GNUC_UNUSED const struct perf_event_attr *attr,
                         G_GNUC_UNUSED int subject, G_GNUC_UNUSED int cpu, G_GNUC_UNUSED int leader,
                         G_GNUC_UNUSED unsigned long flags)
{
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Each file is "PATH=TEXT". */
static struct counter_plan *plan_on(const char *const *files, struct processor facts,
                                    Pcd__Counting counting)
{
    g_autofree char *folder = g_dir_make_tmp("pcd-test-XXXXXX", NULL);
    for (; *files; files++) {
        g_auto(GStrv) parts = g_strsplit(*files, "=", 2);
        g_autofree char *path = g_build_filename(folder, parts[0], NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        g_autofree char *text = g_strconcat(parts[1], "\n", NULL);
        g_mkdir_with_parents(parent, 0700);
        assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    facts.devices = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    facts.cores = pmu_cores(facts.devices);
    facts.open = open_anything;
    counting.events = counting.events ? counting.events : "";
    struct error err;
    struct counter_plan *plan =
        counter_plan_new(&counting, true, g_memdup2(&facts, sizeof facts), &err);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    assert_non_null(plan);
    return plan;
}

/* "ROLE=CONFIG" for each slot that has a role, after "|" if it leads a group. */
static char *roles_of(const struct counter_plan *plan)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < plan->slots->len; i++) {
        const struct slot *slot = counter_plan_slot(plan, i);
        const Pcd__Counter *counter = plan->counters->pdata[slot->counter];
        if (*counter->role)
            g_string_append_printf(text, "%s%s=%llx", slot->leader < 0 ? "|" : " ", counter->role,
                                   slot->attr.config);
    }
    return g_string_free(text, false);
}

static const Pcd__Counter *last_counter(const struct counter_plan *plan)
{
    return plan->counters->pdata[plan->counters->len - 1];
}

TEST(generic_group_is_copied_for_each_kind_of_core)
{
    OWNED(counter_plan) plan = plan_on(hybrid, (struct processor){.maker = MAKER_INTEL},
                                       (Pcd__Counting){.events = "{cycles,instructions},cs"});
    static const uint64_t configs[] = {10ULL << 32, 10ULL << 32 | 1, 4ULL << 32, 4ULL << 32 | 1, 3};
    static const int leaders[] = {-1, 0, -1, 2, -1};
    assert_int_equal(plan->slots->len, COUNT_OF(configs));
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        assert_int_equal(counter_plan_slot(plan, i)->attr.config, configs[i]);
        assert_int_equal(counter_plan_slot(plan, i)->leader, leaders[i]);
    }
    assert_int_equal(g_array_index(counter_plan_slot(plan, 0)->cpus, int, 0), 2);

    /* A quarter of the time on small cores, the rest on large: nothing is missing, or scaled. */
    OWNED(tally) tally = tally_new(plan);
    tally_add(tally,
              (struct slot_value[]){
                  {10, 400, 100}, {5, 400, 100}, {60, 400, 300}, {90, 400, 300}, {7, 400, 400}});
    assert_int_equal(tally->counts[0]->estimate, 70);
    assert_int_equal(tally->counts[1]->estimate, 95);
    assert_int_equal(tally->counts[1]->running_ns, 400);
}

TEST(event_of_one_kind_of_core_is_not_scaled_up_to_the_others)
{
    OWNED(counter_plan) plan = plan_on(hybrid, (struct processor){.maker = MAKER_INTEL},
                                       (Pcd__Counting){.events = "r01c2"});
    assert_true(last_counter(plan)->is_partial);
    OWNED(tally) tally = tally_new(plan);
    tally_add(tally, (struct slot_value[]){{30, 400, 100}});
    assert_int_equal(tally->counts[0]->estimate, 30);
}

TEST(each_piece_is_scaled_by_itself_and_one_that_never_ran_is_unseen)
{
    OWNED(counter_plan) plan =
        plan_on(amd, (struct processor){0}, (Pcd__Counting){.events = "cycles"});
    OWNED(tally) tally = tally_new(plan);
    tally_add(tally, (struct slot_value[]){{1000, 100, 50}});
    tally_add(tally, (struct slot_value[]){{10, 100, 100}});
    tally_add(tally, (struct slot_value[]){{0, 30, 0}});
    assert_int_equal(tally->counts[0]->raw, 1010);
    assert_int_equal(tally->counts[0]->estimate, 2010);
    assert_int_equal(tally->counts[0]->unseen_ns, 30);
}

TEST(hybrid_intel_has_a_topdown_recipe_for_each_core_and_flops_for_the_large)
{
    OWNED(counter_plan) plan = plan_on(hybrid, (struct processor){.maker = MAKER_INTEL},
                                       (Pcd__Counting){.topdown = true, .flops = true});
    assert_new_text(roles_of(plan),
                    "|retiring=8000 bad_speculation=8100 frontend=8200 backend=8300"
                    "|slots=400 retiring=8000 bad_speculation=8100 frontend=8200 backend=8300"
                    "|scalar_flops=3c7|vectors_of_2=4c7|vectors_of_4=18c7|vectors_of_8=60c7"
                    "|vectors_of_16=80c7");
    assert_text(last_counter(plan)->core, "cpu_core");
    assert_text(((Pcd__Warning *)plan->warnings->pdata[0])->code, "no_flops");
}

TEST(older_intel_counts_bubbles_with_the_published_scale)
{
    OWNED(counter_plan) plan = plan_on(skylake, (struct processor){.maker = MAKER_INTEL},
                                       (Pcd__Counting){.topdown = true});
    assert_new_text(roles_of(plan),
                    "|slots=20003c retiring=2c2 issued=10e frontend=19c recovery=20010d");
    assert_int_equal(counter_plan_slot(plan, 1)->multiplier, 2);
}

TEST(zen_4_and_5_count_dispatch_slots_and_zen_3_cannot)
{
    struct processor zen = {.maker = MAKER_AMD, .family = 0x19, .model = 0x11};
    OWNED(counter_plan) four = plan_on(amd, zen, (Pcd__Counting){.topdown = true});
    assert_new_text(roles_of(four),
                    "|cycles=76 retiring=c1 issued=7aa frontend=1000001a0 backend=100001ea0");
    assert_int_equal(last_counter(four)->width, 6);
    zen.family = 0x1a;
    OWNED(counter_plan) five = plan_on(amd, zen, (Pcd__Counting){.topdown = true});
    assert_int_equal(last_counter(five)->width, 8);

    zen = (struct processor){.maker = MAKER_AMD, .family = 0x19, .model = 0x01};
    OWNED(counter_plan) three = plan_on(amd, zen, (Pcd__Counting){.topdown = true, .flops = true});
    assert_new_text(roles_of(three), "|flops=f03");
    assert_text(((Pcd__Warning *)three->warnings->pdata[0])->code, "no_topdown");
}

TEST(arm_takes_its_width_from_the_pmu)
{
    OWNED(counter_plan) plan =
        plan_on(neoverse, (struct processor){0}, (Pcd__Counting){.topdown = true});
    assert_new_text(roles_of(plan),
                    "|cycles=11 operations_retired=3a operations_issued=3b frontend=3e backend=3d");
    assert_int_equal(last_counter(plan)->width, 8);
}

TEST(rows_put_hardware_events_in_one_group_or_else_leave_them_out)
{
    struct processor facts = {
        .maker = MAKER_AMD, .family = 0x19, .model = 0x11, .tells_exits = true};
    OWNED(counter_plan) joined =
        plan_on(amd, facts, (Pcd__Counting){.events = "cycles,instructions,cs", .by_thread = true});
    assert_int_equal(counter_plan_slot(joined, 1)->leader, 0);
    assert_true(counter_plan_slot(joined, 1)->is_by_thread && !joined->warnings->len);

    OWNED(counter_plan) apart = plan_on(
        amd, facts, (Pcd__Counting){.topdown = true, .events = "cs,cycles", .by_thread = true});
    assert_true(counter_plan_slot(apart, 0)->is_by_thread);
    assert_false(counter_plan_slot(apart, 1)->is_by_thread);
    assert_text(((Pcd__Warning *)apart->warnings->pdata[0])->code, "too_many_for_rows");
}
