#include "analysis/quality.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/naming_advice.h"
#include "analysis/runtime_advice.h"
#include "base/clock.h"
#include "base/sorted.h"
#include "profile/wait_reasons.h"

#define GOOD_COVERAGE 0.95
#define NOTABLE_SHARE 0.01
#define NOTABLE_UNNAMED_SHARE 0.05

enum {
    FEW_SAMPLES = 100,
    /* A shortfall of a few samples is chance: each event has one that is not yet due. */
    CHANCE_SAMPLES = 5,
    CHANCE_DEVIATIONS = 3,
    MAX_MODULES_LISTED = 5,
    N_WALKS = PCD__WALK__WALK_CUT_UNSUPPORTED + 1,
};

static double share(double part, double whole)
{
    return whole > 0 ? MIN(part / whole, 1) : NAN;
}

/* ---- CPU time ---- */

static void measure_coverage(const struct profile *profile, struct weights weights,
                             struct quality *quality)
{
    for (guint i = 0; i < profile->targets->len; i++)
        quality->charged_ns +=
            (double)((struct profile_target *)profile->targets->pdata[i])->charged_ns;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        if (sample->time_ns <= profile_process_of(profile, sample)->stint->measured_until_ns)
            quality->sampled_ns += weights_apply(weights, sample) * weights.ns_per_sample;
    }
    quality->cpu_coverage =
        weights.ns_per_sample > 0 ? share(quality->sampled_ns, quality->charged_ns) : NAN;
}

static bool any_per_thread(const struct profile *profile)
{
    for (guint i = 0; i < profile->targets->len; i++)
        if (((struct profile_target *)profile->targets->pdata[i])->per_thread)
            return true;
    return false;
}

struct reason {
    const char *cause;
    const char *cure;
};

static struct reason explain_shortfall(const struct profile *profile, double missing_samples)
{
    if ((double)profile->lost + (double)profile->dropped >= missing_samples / 2)
        return (struct reason){"samples were lost", "lower -F or --stack-size"};
    if (profile->throttles)
        return (struct reason){"the kernel paused sampling, to limit its cost",
                               "lower -F, or raise kernel.perf_event_max_sample_rate"};
    if (profile->series->excludes_kernel)
        return (struct reason){"time in the kernel was not sampled",
                               "run as root, with an event that has no :u"};
    if (profile->series->excludes_user)
        return (struct reason){"time outside the kernel was not sampled",
                               "use an event with no :k"};
    if (any_per_thread(profile))
        return (struct reason){"a timer on a thread starts afresh in each new one, so it misses "
                               "threads that live less than its period",
                               "profile the whole container or cgroup, as root; or raise -F"};
    if (profile->is_cut)
        return (struct reason){"its last samples were cut off", ""};
    return (struct reason){"the timer does not run while the kernel switches tasks or masks "
                           "interrupts, or on a CPU that came online since the start",
                           ""};
}

static void warn_of_coverage(struct profile *profile, struct weights weights,
                             const struct quality *quality)
{
    if (!(quality->cpu_coverage < GOOD_COVERAGE))
        return;
    double missing_samples = (quality->charged_ns - quality->sampled_ns) / weights.ns_per_sample;
    /* The flight recorder's are few, and each catches a container on its CPU or not by luck. */
    double variance = profile->recalled_hz ? quality->charged_ns / weights.ns_per_sample *
                                                 weights_noise(weights, profile_whole(profile))
                                           : 0;
    if (missing_samples < CHANCE_SAMPLES + CHANCE_DEVIATIONS * sqrt(variance))
        return;
    struct reason reason = explain_shortfall(profile_whole(profile), missing_samples);
    profile_warnf(profile, "low_cpu_coverage", reason.cure,
                  "the samples cover only %.0f%% of the CPU time: %s", 100 * quality->cpu_coverage,
                  reason.cause);
}

static bool is_measured(const struct profile *profile)
{
    for (guint i = 0; i < profile->targets->len; i++)
        if (((struct profile_target *)profile->targets->pdata[i])->measured_ns)
            return true;
    return false;
}

static void warn_of_amount(struct profile *profile, struct weights weights,
                           const struct quality *quality)
{
    double charged_ms = quality->charged_ns / (double)NS_PER_MS;
    double duration_s = clock_seconds(profile->duration_ns);
    bool is_idle =
        is_measured(profile) && quality->charged_ns < NOTABLE_SHARE * (double)profile->duration_ns;
    if (profile->samples->len >= FEW_SAMPLES || profile->is_cut)
        return;
    if (profile->filter && profile_whole(profile)->samples->len >= FEW_SAMPLES)
        profile_warnf(profile, "few_samples", "widen the filter, or record for longer",
                      "%u samples are too few for their shares to be trusted",
                      profile->samples->len);
    else if (is_idle)
        profile_warnf(
            profile, "idle",
            "a CPU profile cannot show waiting, so a hang looks the same; record it under load",
            "the target was idle: it used %.1f ms of CPU time in %.1f s", charged_ms, duration_s);
    else if (!profile->samples->len && weights.ns_per_sample <= 0)
        profile_warnf(profile, "no_samples", "record for longer, or lower --period",
                      "%s did not occur often enough to be sampled", profile->series->event);
    else
        profile_warnf(profile, "few_samples",
                      profile->recalled_hz ? "recall a longer time, or add a [trigger] to pcd.conf"
                                           : "record for longer, or raise -F",
                      "%u samples are too few for their shares to be trusted",
                      profile->samples->len);
}

static void warn_of_losses(struct profile *profile)
{
    if (profile->lost)
        profile_warnf(profile, "lost_samples", "lower -F or --stack-size",
                      "%" PRIu64
                      " samples were lost, because they came faster than pcd drained them",
                      profile->lost);
    if (profile->dropped)
        profile_warnf(profile, "dropped_samples", "lower -F",
                      "%" PRIu64 " samples were dropped, because pcd or its client fell behind",
                      profile->dropped);
    if (profile->thinned)
        profile_warnf(
            profile, "rate_lowered", "lower -F or --stack-size, or give pcd more CPU time",
            "pcd fell behind, and skipped %" PRIu64 " samples at random; those that it kept "
            "count for more, so the shares hold",
            profile->thinned);
}

/* ---- Stacks ---- */

static const char *cure_cut_stacks(const struct profile *profile)
{
    if (g_strcmp0(profile->capture, "bpf") != 0)
        return "use --capture bpf, which takes up to 1M; or raise --stack-size, up to 65528";
    return profile->stack_bytes < WIRE_MAX_STACK_BYTES ? "raise --stack-size, up to 1M" : "";
}

static void warn_of_walks(struct profile *profile, const double *by_walk, double n_walked)
{
    const struct {
        Pcd__Walk walk;
        const char *code;
        struct reason reason;
    } remarks[] = {
        {PCD__WALK__WALK_CUT_COPY_ENDED,
         "truncated_stacks",
         {"are cut, because they go on past the copied bytes or an untouched page",
          cure_cut_stacks(profile)}},
        {PCD__WALK__WALK_CUT_NO_RULE,
         "no_unwind_data",
         {"are cut at code whose callers could not be found from unwind tables, instructions or "
          "frame pointers",
          "build that code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer"}},
        {PCD__WALK__WALK_CUT_UNMAPPED,
         "unknown_code",
         {"are cut at code that pcd could not find in the process's memory map",
          "pcd needs CAP_SYS_PTRACE to read that of another user's process"}},
        {PCD__WALK__WALK_CUT_UNSUPPORTED,
         "unsupported_process",
         {"have only their leaf, because pcd cannot unwind the architecture of their process", ""}},
        {PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS,
         "frame_pointers",
         {"were followed by frame pointers through code with no unwind tables or between stacks, "
          "which can skip a caller",
          ""}},
    };
    for (size_t i = 0; i < COUNT_OF(remarks); i++) {
        double part = share(by_walk[remarks[i].walk], n_walked);
        if (part >= NOTABLE_SHARE)
            profile_warnf(profile, remarks[i].code, remarks[i].reason.cure,
                          "%.0f%% of the stacks %s", 100 * part, remarks[i].reason.cause);
    }
}

static void assess_walks(struct profile *profile, struct quality *quality)
{
    /* A sample of memory may stand for a few bytes, or for millions. */
    enum mode_kind kind = profile_mode(profile)->kind;
    bool is_by_weight = kind == MODE_MEMORY || kind == MODE_ALLOC;
    double by_walk[N_WALKS] = {0};
    double n_walked = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        size_t walk = (size_t)sample->walk < N_WALKS ? sample->walk : PCD__WALK__WALK_CUT_NO_RULE;
        double weight = is_by_weight ? (double)sample->period : 1;
        by_walk[walk] += weight;
        if (walk == PCD__WALK__WALK_NO_USER_STACK)
            quality->no_user_stack++;
        else
            n_walked += weight;
    }
    quality->complete_stacks = share(by_walk[PCD__WALK__WALK_COMPLETE] +
                                         by_walk[PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS],
                                     n_walked);
    warn_of_walks(profile, by_walk, n_walked);
}

/* ---- Names ---- */

struct unnamed {
    const struct profile_module *module;
    double frames;
};

static int by_frames(const void *left, const void *right)
{
    return COMPARE((*(struct unnamed *const *)right)->frames,
                   (*(struct unnamed *const *)left)->frames);
}

static void warn_of_module(struct profile *profile, const struct unnamed *unnamed, double part)
{
    const struct profile_module *module = unnamed->module;
    g_autofree char *advice = naming_advice(profile, module);
    g_autofree char *id =
        *module->build_id ? g_strdup_printf(" (build ID %s)", module->build_id) : g_strdup("");
    if (*module->problem)
        profile_warnf(profile, "unreadable_file", *id ? advice : "",
                      "%.0f%% of the frames are in %s%s, which has no names: %s", 100 * part,
                      module->path, id, module->problem);
    else if (module->kind == PCD__MODULE__KIND__FILE)
        profile_warnf(profile, "missing_symbols", *module->path == '[' ? "" : advice,
                      "%.0f%% of the frames are in functions that %s has no symbols for%s",
                      100 * part, module->path, id);
    else if (*module->language)
        profile_warnf(
            profile, "runtime_frames", "",
            "%.0f%% of the frames are %s functions with no name, because the runtime moved or "
            "replaced them before pcd could read them",
            100 * part, module->language);
    else if (module->kind == PCD__MODULE__KIND__MEMORY)
        profile_warnf(profile, "code_in_no_file",
                      strcmp(module->path, "[anon]") ? "" : runtime_advice_on_maps(profile),
                      "%.0f%% of the frames are in %s, which is no file that could name them",
                      100 * part, module->path);
}

static guint hash_file(const void *module)
{
    return g_direct_hash(((const struct profile_module *)module)->path);
}

static gboolean same_file(const void *left, const void *right)
{
    const struct profile_module *a = left;
    const struct profile_module *b = right;
    return a->path == b->path && a->build_id == b->build_id;
}

static void assess_names(struct profile *profile, const GArray *tree,
                         const struct function_table *functions, struct quality *quality)
{
    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_file = g_hash_table_new(hash_file, same_file);
    double all = 0;
    double named = 0;
    for (guint i = 0; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        const struct function *function = function_table_get(functions, node->function);
        if (!function_is_code(function) || wait_reasons_own(function->module))
            continue;
        all += node->total;
        if (function->is_named) {
            named += node->total;
            continue;
        }
        struct unnamed *unnamed = g_hash_table_lookup(by_file, function->module);
        if (!unnamed) {
            unnamed = g_memdup2(&(struct unnamed){.module = function->module}, sizeof *unnamed);
            g_ptr_array_add(modules, unnamed);
            g_hash_table_insert(by_file, (void *)function->module, unnamed);
        }
        unnamed->frames += node->total;
    }
    quality->named_frames = share(named, all);

    g_ptr_array_sort(modules, by_frames);
    for (guint i = 0; i < MIN(modules->len, MAX_MODULES_LISTED); i++) {
        const struct unnamed *unnamed = modules->pdata[i];
        double part = share(unnamed->frames, all);
        if (part >= (*unnamed->module->problem ? NOTABLE_SHARE : NOTABLE_UNNAMED_SHARE))
            warn_of_module(profile, unnamed, part);
    }
}

struct quality quality_assess(struct profile *profile, struct weights weights, const GArray *tree,
                              const struct function_table *functions)
{
    struct quality quality = {0};
    measure_coverage(profile_whole(profile), weights, &quality);
    if (profile_mode(profile)->kind == MODE_CPU)
        warn_of_amount(profile, weights, &quality);
    warn_of_coverage(profile, weights, &quality);
    warn_of_losses(profile);
    assess_walks(profile, &quality);
    assess_names(profile, tree, functions, &quality);
    runtime_advice_warn(profile, functions, call_tree_node(tree, 0)->total);
    return quality;
}
