#include "analysis/task_table.h"

#include "base/pair_map.h"
#include "base/sorted.h"

static uint32_t number_of(struct pair_map *numbers, uint64_t a, uint32_t b)
{
    uint32_t number = pair_map_get(numbers, a, b);
    if (!number) {
        number = (uint32_t)numbers->count + 1;
        pair_map_put(numbers, a, b, number);
    }
    return number;
}

/* Each segment sends its threads afresh, so several entries of the profile can be one thread. */
static uint32_t *rows_by_thread(const struct profile *profile, enum task_level level, guint *n_rows)
{
    uint32_t *rows = g_new0(uint32_t, profile->threads->len + 1);
    OWNED_PAIR_MAP numbers = {0};
    OWNED_PAIR_MAP texts = {0};
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread(profile, i);
        const struct profile_target *target =
            profile_process(profile, thread->process)->stint->target;
        uint64_t key = thread->process;
        uint32_t detail = 0;
        if (level == TASK_CONTAINER) {
            key = (uintptr_t)profile_container_key(&target->container);
            detail = number_of(&texts, (uintptr_t)target->host, 0);
        } else if (level == TASK_THREAD) {
            detail = number_of(&texts, thread->tid ? 0 : (uintptr_t)thread->name, thread->tid);
        }
        rows[i] = number_of(&numbers, key, detail) - 1;
    }
    *n_rows = (guint)numbers.count;
    return rows;
}

static int by_total(const void *left, const void *right)
{
    return COMPARE(((const struct task_row *)right)->total, ((const struct task_row *)left)->total);
}

struct task_table *task_table_new(const struct profile *profile, struct weights weights,
                                  enum task_level level)
{
    guint n_rows;
    g_autofree uint32_t *row_of = rows_by_thread(profile, level, &n_rows);
    struct task_table *table = g_new0(struct task_table, 1);
    table->rows = g_array_set_size(g_array_new(false, true, sizeof(struct task_row)), n_rows);
    table->samples = g_new(const struct profile_sample *, profile->samples->len + 1);
    for (guint i = 0; i < profile->samples->len; i++)
        task_table_row(table, row_of[profile_sample(profile, i)->thread])->n_samples++;
    for (guint i = 0, start = 0; i < n_rows; i++) {
        struct task_row *row = task_table_row(table, i);
        row->samples = table->samples + start;
        start += row->n_samples;
        row->n_samples = 0;
    }
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        struct task_row *row = task_table_row(table, row_of[sample->thread]);
        row->samples[row->n_samples++] = sample;
        row->total += weights_apply(weights, sample);
        row->thread = profile_thread(profile, sample->thread);
        row->process = profile_process(profile, row->thread->process);
    }
    g_array_sort(table->rows, by_total);
    while (n_rows && !task_table_row(table, n_rows - 1)->n_samples)
        n_rows--;
    g_array_set_size(table->rows, n_rows);
    return table;
}

void task_table_free(struct task_table *table)
{
    if (!table)
        return;
    g_array_unref(table->rows);
    g_free(table->samples);
    g_free(table);
}

const struct function *task_row_hottest(const struct task_row *row, const struct profile *profile,
                                        const struct function_table *functions)
{
    OWNED_PAIR_MAP numbers = {0};
    g_autofree double *sums = g_new0(double, row->n_samples + 1);
    const struct function *hottest = NULL;
    double most = 0;
    for (uint32_t i = 0; i < row->n_samples; i++) {
        const struct profile_sample *sample = row->samples[i];
        if (!sample->stack)
            continue;
        size_t count;
        uint32_t leaf =
            *function_table_at(functions, profile_stack(profile, sample->stack)->location, &count);
        double *sum = &sums[number_of(&numbers, leaf, 0)];
        *sum += (double)sample->period;
        if (*sum > most) {
            most = *sum;
            hottest = function_table_get(functions, leaf);
        }
    }
    return hottest;
}

static int by_time(const void *left, const void *right)
{
    const struct profile_sample *a = *(const struct profile_sample *const *)left;
    const struct profile_sample *b = *(const struct profile_sample *const *)right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a, b);
}

void task_row_sort(struct task_row *row)
{
    if (row->n_samples)
        qsort(row->samples, row->n_samples, sizeof(const struct profile_sample *), by_time);
}
