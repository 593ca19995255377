#include "profile/profile.h"

#include "base/clock.h"

enum {
    MAX_WARNINGS = 1000
};

#define ARRAY_OF(noun) g_array_new(false, true, sizeof(struct profile_##noun))

static void clear_series(void *element)
{
    struct profile_series *series = element;
    message_free(series->facts);
    g_array_unref(series->samples);
}

struct profile *profile_new(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->mode = "cpu";
    profile->to_ns = UINT64_MAX;
    profile->strings = g_string_chunk_new(16 << 10);
    profile->targets = g_ptr_array_new_with_free_func(g_free);
    profile->stints = g_ptr_array_new_with_free_func(g_free);
    profile->recording_ends = g_array_new(false, false, sizeof(uint64_t));
    profile->notes = g_ptr_array_new();
    profile->saved_as = g_ptr_array_new();
    profile->processes = ARRAY_OF(process);
    profile->threads = ARRAY_OF(thread);
    profile->modules = ARRAY_OF(module);
    profile->lines = ARRAY_OF(line);
    profile->locations = ARRAY_OF(location);
    profile->stacks = g_array_set_size(ARRAY_OF(stack), 1);
    profile->samples = ARRAY_OF(sample);
    profile->details = g_array_set_size(ARRAY_OF(detail), 1);
    profile->running_ns = g_array_new(false, true, sizeof(uint64_t));
    profile->other_series = ARRAY_OF(series);
    g_array_set_clear_func(profile->other_series, clear_series);
    profile->warnings = ARRAY_OF(warning);
    profile->code = code_store_new();
    return profile;
}

struct profile *profile_snapshot(const struct profile *profile)
{
    struct profile *copy = g_memdup2(profile, sizeof *profile);
    copy->whole = profile->whole ? profile->whole : profile;
    copy->targets = g_ptr_array_new();
    g_ptr_array_extend(copy->targets, profile->targets, NULL, NULL);
    copy->modules = g_array_copy(profile->modules); /* an analysis points into it */
    copy->samples = g_array_copy(profile->samples);
    copy->warnings = g_array_copy(profile->warnings);
    copy->other_series = ARRAY_OF(series);
    for (size_t i = 1; i < profile_n_series(profile); i++) {
        struct profile_series series = profile_series(profile, i);
        series.samples = g_array_copy(series.samples);
        g_array_append_val(copy->other_series, series);
    }
    return copy;
}

static void free_snapshot(struct profile *snapshot)
{
    for (guint i = 0; i < snapshot->other_series->len; i++)
        g_array_unref(profile_series(snapshot, i + 1).samples);
    g_array_unref(snapshot->other_series);
    g_array_unref(snapshot->warnings);
    g_array_unref(snapshot->samples);
    g_array_unref(snapshot->modules);
    g_ptr_array_unref(snapshot->targets);
    g_free(snapshot);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    if (profile->whole) {
        free_snapshot(profile);
        return;
    }
    GArray *arrays[] = {profile->processes, profile->threads,   profile->modules, profile->lines,
                        profile->locations, profile->stacks,    profile->samples, profile->warnings,
                        profile->details,   profile->running_ns};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        g_array_unref(arrays[i]);
    g_array_unref(profile->other_series);
    g_ptr_array_unref(profile->targets);
    g_ptr_array_unref(profile->stints);
    g_array_unref(profile->recording_ends);
    g_ptr_array_unref(profile->notes);
    g_ptr_array_unref(profile->saved_as);
    code_store_free(profile->code);
    message_free(profile->series);
    g_string_chunk_free(profile->strings);
    g_free(profile);
}

const char *profile_string(const struct profile *profile, const char *text)
{
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(profile->strings, mended ? mended : text);
}

void profile_warn(struct profile *profile, const char *code, const char *message, const char *hint)
{
    struct profile_warning warning = {profile_string(profile, code),
                                      profile_string(profile, message),
                                      profile_string(profile, hint)};
    for (guint i = 0; i < profile->warnings->len; i++)
        if (profile_warning(profile, i)->message == warning.message)
            return;
    if (profile->warnings->len < MAX_WARNINGS)
        g_array_append_val(profile->warnings, warning);
}

void profile_warnf(struct profile *profile, const char *code, const char *hint, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    profile_warn(profile, code, message, hint);
}

size_t profile_n_series(const struct profile *profile)
{
    return profile->series ? 1 + profile->other_series->len : 0;
}

struct profile_series profile_series(const struct profile *profile, size_t index)
{
    return index ? g_array_index(profile->other_series, struct profile_series, index - 1)
                 : (struct profile_series){profile->series, profile->samples};
}

const GArray *profile_samples_of(const struct profile *profile, const char *event)
{
    for (size_t i = 1; i < profile_n_series(profile); i++)
        if (g_str_equal(profile_series(profile, i).facts->event, event))
            return profile_series(profile, i).samples;
    return profile->samples;
}

bool profile_show_series(struct profile *profile, const char *event, struct error *err)
{
    struct profile_series shown = profile_series(profile, 0);
    g_autoptr(GString) events = g_string_new(NULL);
    for (size_t i = 0; i < profile_n_series(profile); i++) {
        struct profile_series series = profile_series(profile, i);
        g_string_append_printf(events, "%s%s", i ? ", " : "", series.facts->event);
        if (!g_str_equal(series.facts->event, event))
            continue;
        if (i)
            g_array_index(profile->other_series, struct profile_series, i - 1) = shown;
        profile->series = series.facts;
        profile->samples = series.samples;
        return true;
    }
    error_set(err, ERROR_USAGE, 0, NULL, "the profile has no series \"%s\"", event);
    return error_hint(err, "it has %s", events->str);
}

const char *profile_origin_name(enum profile_origin origin)
{
    return origin == PROFILE_FOLDED ? "folded" : origin == PROFILE_PPROF ? "pprof" : "pcprof";
}

bool profile_walk_is_cut(Pcd__Walk walk)
{
    return walk != PCD__WALK__WALK_COMPLETE && walk != PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS &&
           walk != PCD__WALK__WALK_NO_USER_STACK;
}

uint64_t profile_location_detail(const struct profile *profile,
                                 const struct profile_location *location)
{
    const struct profile_line *innermost =
        location->n_lines ? profile_line(profile, location->first_line) : NULL;
    return innermost && *innermost->function ? name_detail(location->n_lines, innermost->line)
                                             : NAME_DETAIL_NONE;
}

enum profile_extent profile_extent(const struct profile *profile)
{
    if (profile->origin != PROFILE_RECORDED)
        return profile->stated_extents == EXTENT_TIMED       ? EXTENT_TIMED
               : profile->stated_extents == EXTENT_WHOLE_JOB ? EXTENT_WHOLE_JOB
                                                             : EXTENT_UNKNOWN;
    if (profile->recalled_hz)
        return EXTENT_TIMED;
    for (guint i = 0; i < profile->targets->len; i++)
        if (!((const struct profile_target *)profile->targets->pdata[i])->has_ended)
            return EXTENT_TIMED;
    return profile_covered_ns(profile) < profile->duration_ns ? EXTENT_TIMED : EXTENT_WHOLE_JOB;
}

const char *profile_extent_comment(enum profile_extent extent)
{
    return extent == EXTENT_TIMED       ? "Covers a span of time"
           : extent == EXTENT_WHOLE_JOB ? "Covers a job to its end"
                                        : NULL;
}

uint64_t profile_covered_ns(const struct profile *profile)
{
    const GArray *ends = profile->recording_ends;
    uint64_t covered_ns = 0;
    uint64_t start_ns = 0;
    for (guint i = 0; i <= ends->len; i++) { /* the last may not have ended */
        uint64_t end_ns = i < ends->len ? g_array_index(ends, uint64_t, i) : profile->duration_ns;
        uint64_t lasted_ns = clock_since(start_ns, end_ns);
        covered_ns += clock_since(profile->from_ns, MIN(profile->to_ns, lasted_ns));
        start_ns = end_ns;
    }
    return covered_ns;
}

bool profile_has_several_hosts(const struct profile *profile)
{
    struct profile_target **targets = (struct profile_target **)profile->targets->pdata;
    for (guint i = 1; i < profile->targets->len; i++)
        if (targets[i]->host != targets[0]->host)
            return true;
    return false;
}

const struct mode *profile_mode(const struct profile *profile)
{
    const struct mode *mode = mode_by_name(profile->mode);
    return mode ? mode : mode_by_name("cpu");
}

uint64_t profile_span_ns(const struct profile *profile, const struct profile_sample *sample)
{
    const struct profile_detail *detail = profile_detail(profile, sample->detail);
    if (!detail->state)
        return 0;
    return detail->duration_ns ? detail->duration_ns : sample->period;
}

bool profile_has_samples(const struct profile *profile)
{
    return !g_str_equal(profile->mode, "count");
}

bool profile_target_is_throttled(const struct profile_target *target)
{
    return target->periods && target->throttled_periods >= (target->periods + 3) / 4;
}
