#include "analysis/analysis.h"

#include <math.h>

struct analysis *analysis_new(struct profile *profile)
{
    struct analysis *a = g_new0(struct analysis, 1);
    a->profile = profile;
    a->weights = weights_of(profile);
    a->functions = function_table_new(profile);
    a->tree = call_tree_build(profile, a->weights, a->functions);
    a->highlights = highlights_pick(a->tree, a->functions);
    a->events = event_table_new(profile, a->functions);
    a->quality = (struct quality){.cpu_coverage = NAN, .complete_stacks = NAN, .named_frames = NAN};
    if (profile->origin == PROFILE_RECORDED)
        a->quality = quality_assess(profile, a->weights, a->tree, a->functions);
    else if (!profile->samples->len)
        profile_warn(profile, "no_samples", "the profile has no samples", "");
    a->digest = digest_new(profile, a->functions);
    a->total = call_tree_node(a->tree, 0)->total;
    return a;
}

void analysis_free(struct analysis *a)
{
    if (!a)
        return;
    digest_free(a->digest);
    event_table_free(a->events);
    g_array_unref(a->highlights);
    g_array_unref(a->tree);
    function_table_free(a->functions);
    g_free(a);
}
