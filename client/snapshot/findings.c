#include "snapshot/findings.h"

#include <math.h>
#include <string.h>

#include "analysis/ratios.h"
#include "analysis/weights.h"
#include "base/sorted.h"
#include "snapshot/runtimes.h"

enum {
    MOST_FUNCTIONS = 5
};

static double count_of(const struct counts *counts, const struct profile_target *target,
                       const char *event)
{
    for (guint i = 0; i < counts->targets->len; i++) {
        const struct count_row *row = counts->targets->pdata[i];
        for (guint j = 0; row->target == target && j < counts->counters->len; j++) {
            struct figure figure = counts_figure(counts, row, j);
            if (ratios_event_is(counts_counter(counts, j)->event, event) &&
                figure.state == FIGURE_COUNTED)
                return (double)figure.value;
        }
    }
    return NAN;
}

static void measure(struct findings *f, const struct counts *counts)
{
    const struct profile_target *target = f->target;
    const Pcd__Vitals *vitals = f->vitals;
    double duration_ns = (double)MAX(vitals->duration_ns, 1);
    double split_ns = vitals->user_ns + vitals->kernel_ns;
    f->used = target->measured_ns ? (double)target->charged_ns / (double)target->measured_ns
                                  : split_ns / duration_ns;
    /* The kernel splits the time by its ticks, which a target that barely runs may all miss. */
    f->user = split_ns > 0 ? f->used * vitals->user_ns / split_ns : NAN;
    f->kernel = f->used - f->user;
    f->runqueue = isnan(vitals->runqueue_ns) ? MAX(vitals->runnable_threads - f->used, 0)
                                             : vitals->runqueue_ns / duration_ns;
    f->pressure[0] = vitals->cpu_stalled_ns / duration_ns;
    f->pressure[1] = vitals->memory_stalled_ns / duration_ns;
    f->pressure[2] = vitals->io_stalled_ns / duration_ns;
    f->minor_faults = count_of(counts, target, "minor-faults");
    f->major_faults = count_of(counts, target, "major-faults");
    f->switches = count_of(counts, target, "context-switches");
    double cycles = count_of(counts, target, "cycles");
    f->ipc = cycles > 0 ? count_of(counts, target, "instructions") / cycles : NAN;
}

static bool handles_a_fault(const struct function *function)
{
    static const char *const entries[] = {"asm_exc_page_fault", "page_fault",   "do_page_fault",
                                          "handle_mm_fault",    "do_mem_abort", NULL};
    return function->kind == FUNCTION_KERNEL && g_strv_contains(entries, function->name);
}

struct sums {
    const struct profile *profile;
    const struct function_table *functions;
    struct hot_function *by_function;
    guint *last_sample; /* that each was counted for, so that recursion counts once */
};

/* Gives whether it is of a page fault. */
static bool add_stack(struct sums *sums, guint number, uint32_t stack, double weight)
{
    bool is_leaf = true;
    bool is_fault = false;
    for (; stack; stack = profile_stack(sums->profile, stack)->parent) {
        size_t count;
        const uint32_t *indexes = function_table_at(
            sums->functions, profile_stack(sums->profile, stack)->location, &count);
        for (size_t i = 0; i < count; i++, is_leaf = false) {
            struct hot_function *hot = &sums->by_function[indexes[i]];
            hot->function = function_table_get(sums->functions, indexes[i]);
            hot->self += is_leaf ? weight : 0;
            hot->total += sums->last_sample[indexes[i]] == number ? 0 : weight;
            sums->last_sample[indexes[i]] = number;
            is_fault |= handles_a_fault(hot->function);
        }
    }
    return is_fault;
}

static int by_self(const void *left, const void *right)
{
    return COMPARE(((const struct hot_function *)right)->self,
                   ((const struct hot_function *)left)->self);
}

static void read_samples(struct findings *f, const struct profile *profile,
                         const struct function_table *functions)
{
    size_t n_functions = function_table_size(functions);
    g_autofree struct hot_function *by_function = g_new0(struct hot_function, n_functions + 1);
    g_autofree guint *last_sample = g_new0(guint, n_functions + 1);
    g_autofree double *by_thread = g_new0(double, profile->threads->len + 1);
    struct sums sums = {profile, functions, by_function, last_sample};
    struct weights weights = weights_of(profile);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        if (profile_process_of(profile, sample)->stint->target != f->target)
            continue;
        double weight = weights_apply(weights, sample);
        f->n_samples += weight;
        f->fault_share += add_stack(&sums, i + 1, sample->stack, weight) ? weight : 0;
        by_thread[sample->thread] += weight;
        f->busiest_thread = MAX(f->busiest_thread, by_thread[sample->thread]);
    }
    f->fault_share /= f->n_samples > 0 ? f->n_samples : NAN;
    f->busiest_thread /= f->n_samples > 0 ? f->n_samples : NAN;
    for (size_t i = 0; i < n_functions; i++) {
        if (by_function[i].function)
            runtimes_note_function(f->runtimes, by_function[i].function);
        if (by_function[i].self > 0)
            g_array_append_val(f->functions, by_function[i]);
    }
    g_array_sort(f->functions, by_self);
    g_array_set_size(f->functions, MIN(f->functions->len, MOST_FUNCTIONS));
}

struct findings *findings_new(const struct counts *counts, const struct function_table *functions,
                              const struct profile_target *target, const Pcd__Vitals *vitals)
{
    struct findings *f = g_new0(struct findings, 1);
    f->target = target;
    f->vitals = vitals;
    f->functions = g_array_new(false, false, sizeof(struct hot_function));
    f->runtimes = g_ptr_array_new();
    measure(f, counts);
    for (size_t i = 0; i < vitals->n_code_files; i++)
        runtimes_note_file(f->runtimes, vitals->code_files[i]);
    read_samples(f, counts->profile, functions);
    return f;
}

void findings_free(struct findings *f)
{
    if (!f)
        return;
    g_array_unref(f->functions);
    g_ptr_array_unref(f->runtimes);
    g_free(f->verdict.message);
    g_free(f->verdict.next);
    g_free(f);
}
