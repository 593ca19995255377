#include "web/page/reach.h"

/* Until subset_close, `places` marks the members and `length` is that of the table. */
static struct subset subset_open(size_t table_length)
{
    return (struct subset){table_length, g_new(uint32_t, table_length + 1),
                           g_new0(uint32_t, table_length + 1)};
}

static void subset_close(struct subset *subset)
{
    uint32_t n_members = 0;
    for (uint32_t i = 0; i < subset->length; i++) {
        if (subset->places[i]) {
            subset->members[n_members] = i;
            subset->places[i] = n_members++;
        }
    }
    subset->length = n_members;
}

static void mark_sampled(struct reach *reach, const struct profile *profile)
{
    for (size_t i = 0; i < profile_n_series(profile); i++) {
        const GArray *samples = profile_series(profile, i).samples;
        for (guint j = 0; j < samples->len; j++) {
            const struct profile_sample *sample = &g_array_index(samples, struct profile_sample, j);
            reach->stacks.places[sample->stack] = reach->threads.places[sample->thread] = true;
        }
    }
    reach->stacks.places[0] = true;
    for (guint i = profile->stacks->len - 1; i > 0; i--) {
        const struct profile_stack *stack = profile_stack(profile, i);
        if (reach->stacks.places[i])
            reach->stacks.places[stack->parent] = reach->locations.places[stack->location] = true;
    }
}

struct reach *reach_new(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct reach *reach = g_new(struct reach, 1);
    *reach = (struct reach){
        .stacks = subset_open(profile->stacks->len),
        .locations = subset_open(profile->locations->len),
        .functions = subset_open(function_table_size(analysis->functions)),
        .threads = subset_open(profile->threads->len),
        .processes = subset_open(profile->processes->len),
    };
    mark_sampled(reach, profile);
    subset_close(&reach->stacks);
    subset_close(&reach->locations);
    subset_close(&reach->threads);

    for (size_t i = 0; i < reach->locations.length; i++) {
        size_t count;
        const uint32_t *indexes =
            function_table_at(analysis->functions, reach->locations.members[i], &count);
        while (count--)
            reach->functions.places[indexes[count]] = true;
    }
    for (size_t i = 0; i < reach->threads.length; i++)
        reach->processes.places[profile_thread(profile, reach->threads.members[i])->process] = true;
    subset_close(&reach->functions);
    subset_close(&reach->processes);
    return reach;
}

void reach_free(struct reach *reach)
{
    if (!reach)
        return;
    struct subset *all[] = {&reach->stacks, &reach->locations, &reach->functions, &reach->threads,
                            &reach->processes};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        g_free(all[i]->members);
        g_free(all[i]->places);
    }
    g_free(reach);
}
