#include "profile/series.h"

#include <string.h>

#define MERGE_HINT "record each with the same -e, or report on each by itself"

enum {
    MAX_SERIES = 64
};

static void take_first_segment(struct profile *profile, const Pcd__Segment *segment)
{
    const struct mode *mode = mode_by_name(segment->series[0]->mode);
    if (mode && profile_has_samples(profile))
        profile->mode = mode->name;
    profile->series = message_copy(&segment->series[0]->base);
    for (size_t i = 1; i < segment->n_series; i++) {
        struct profile_series other = {message_copy(&segment->series[i]->base),
                                       g_array_new(false, true, sizeof(struct profile_sample))};
        g_array_append_val(profile->other_series, other);
    }
    profile->capture = profile_string(profile, segment->capture);
    profile->stack_bytes = segment->stack_bytes;
    profile->start_unix_ns = segment->start_unix_ns;
}

static bool merge_series(Pcd__Series *ours, const Pcd__Series *series, const char *mode,
                         struct error *err)
{
    if (strcmp(series->mode, mode) != 0 && *series->mode && mode_by_name(series->mode))
        return error_set(err, ERROR_FAILED, 0, "report on each by itself",
                         "its mode is %s, which cannot be merged with %s", series->mode, mode);
    if (strcmp(series->mode, mode) != 0)
        return error_set(err, ERROR_UNSUPPORTED, 0, "upgrade pcctl",
                         "this pcctl does not know mode \"%s\"", series->mode);
    if (strcmp(series->event, ours->event) != 0)
        return error_set(err, ERROR_FAILED, 0, MERGE_HINT,
                         "its event is %s, which cannot be merged with %s", series->event,
                         ours->event);
    /* The finest rate is the unit, so that a sample taken at a lower one counts for more. */
    if (series->period && series->period < ours->period) {
        ours->period = series->period;
        ours->frequency_hz = series->frequency_hz;
    }
    return true;
}

bool series_adopt(struct profile *profile, const Pcd__Segment *segment, struct error *err)
{
    if (segment->n_series > MAX_SERIES)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "a segment has too many series");
    if (!profile->series)
        take_first_segment(profile, segment);
    if (segment->n_series != profile_n_series(profile) &&
        g_str_equal(segment->series[0]->mode, profile->mode))
        return error_set(err, ERROR_FAILED, 0, MERGE_HINT,
                         "it has %zu events, and cannot be merged with a profile of %zu",
                         segment->n_series, profile_n_series(profile));
    for (size_t i = 0; i < segment->n_series; i++)
        if (!merge_series(profile_series(profile, i).facts, segment->series[i], profile->mode, err))
            return false;
    uint32_t hz = segment->series[0]->frequency_hz;
    if (segment->is_recalled && (!profile->recalled_hz || hz < profile->recalled_hz))
        profile->recalled_hz = hz;
    profile->start_unix_ns = MIN(profile->start_unix_ns, segment->start_unix_ns);
    return true;
}
