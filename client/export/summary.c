#include "export/summary.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/sorted.h"
#include "base/text.h"

enum {
    MAX_TARGETS_SHOWN = 8,
    MOST_WITH_FRACTION = 100000,
    IMAGE_ID_SHOWN = sizeof "sha256:" - 1 + 12,
};

G_GNUC_PRINTF(2, 3) static void add_line(GPtrArray *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(lines, text_printable(line));
}

char *summary_describe_target(const struct profile_target *target)
{
    const struct profile_container *container = &target->container;
    GString *text = g_string_new(target->name);
    if (container->id && target->kind != PCD__TARGET__KIND__CONTAINER)
        g_string_append_printf(text, " in %s", container->name);
    if (container->id && *container->image)
        g_string_append_printf(text, "  %s", container->image);
    if (container->id && *container->image_id)
        g_string_append_printf(text, " (%.*s…)", IMAGE_ID_SHOWN, container->image_id);
    return g_string_free(text, false);
}

static char *describe_cpu(const struct profile_target *target)
{
    if (!target->measured_ns && !target->cgroup_measured_ns)
        return g_strdup("Its CPU use was not measured");
    double own = (double)target->charged_ns / (double)MAX(target->measured_ns, 1);
    if (!target->cgroup_measured_ns)
        return g_strdup_printf("Used %.2f CPUs", own);

    bool is_part =
        target->kind != PCD__TARGET__KIND__CONTAINER && target->kind != PCD__TARGET__KIND__CGROUP;
    bool is_limited = profile_target_is_throttled(target);
    GString *text = g_string_new(NULL);
    if (is_part && target->measured_ns)
        g_string_append_printf(text, "Used %.2f CPUs. ", own);
    if (is_part)
        g_string_append_printf(text, "Its container%s used",
                               is_limited ? " was limited by its CPU quota:" : "");
    else
        g_string_append(text, is_limited ? "Limited by its CPU quota: used" : "Used");

    double used = (double)target->cgroup_cpu_ns / (double)target->cgroup_measured_ns;
    if (target->quota_cpus > 0)
        g_string_append_printf(text, " %.2f of %.2f CPUs, throttled in %s of %s periods", used,
                               target->quota_cpus, word_count(target->throttled_periods).text,
                               word_count(target->periods).text);
    else
        g_string_append_printf(text, " %.2f CPUs, with no CPU quota of its own", used);
    return g_string_free(text, false);
}

char *summary_describe_end(const struct profile_target *target)
{
    if (!target->has_ended)
        return target->n_restarts
                   ? g_strdup_printf("Restarted %u time%s; it last exited with code %d",
                                     target->n_restarts, target->n_restarts > 1 ? "s" : "",
                                     target->exit_code)
                   : NULL;
    GString *text = g_string_new(target->oom_killed ? "Ran out of memory, and exited" : "Exited");
    if (target->has_exit_code)
        g_string_append_printf(text, " with code %d", target->exit_code);
    if (target->end_ns)
        g_string_append_printf(text, ", %s into the recording", word_seconds(target->end_ns).text);
    return g_string_free(text, false);
}

static int by_cpu_time(const void *left, const void *right)
{
    return COMPARE((*(struct profile_target *const *)right)->charged_ns,
                   (*(struct profile_target *const *)left)->charged_ns);
}

static void add_targets(GPtrArray *lines, const struct profile *profile)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    g_ptr_array_extend(targets, profile->targets, NULL, NULL);
    g_ptr_array_sort(targets, by_cpu_time);
    bool several = targets->len != 1;
    g_autofree char *when =
        g_strdup_printf("%s  %s", word_time(profile->start_unix_ns, "%Y-%m-%d %H:%M:%SZ").text,
                        word_seconds(profile->duration_ns).text);
    if (several)
        add_line(lines, "%u targets  %s", targets->len, when);

    for (guint i = 0; i < MIN(targets->len, MAX_TARGETS_SHOWN); i++) {
        const struct profile_target *target = targets->pdata[i];
        g_autofree char *identity = summary_describe_target(target);
        g_autofree char *cpu = describe_cpu(target);
        g_autofree char *end = summary_describe_end(target);
        add_line(lines, "%s  %s%s%s", identity, target->host, several ? "" : "  ",
                 several ? "" : when);
        if (target->measured_ns || target->cgroup_measured_ns || profile_has_samples(profile))
            add_line(lines, "%s%s", several ? "  " : "", cpu);
        if (end)
            add_line(lines, "%s%s", several ? "  " : "", end);
    }
    if (targets->len > MAX_TARGETS_SHOWN)
        add_line(lines, "and %u more that used less CPU time", targets->len - MAX_TARGETS_SHOWN);
}

struct word summary_weight(const struct analysis *analysis, double weight)
{
    struct word word = word_count((uint64_t)llround(weight));
    if (g_str_equal(analysis->profile->series->unit, "bytes"))
        return word_bytes(weight);
    if (mode_measures_time(profile_mode(analysis->profile)))
        return word_duration(weight * (double)NS_PER_US);
    if (analysis->weights.keeps_fractions && weight < MOST_WITH_FRACTION)
        g_snprintf(word.text, sizeof word.text, "%.6g", weight);
    return word;
}

const char *summary_weight_heading(const struct analysis *analysis)
{
    return mode_measures_time(profile_mode(analysis->profile)) ? "time"
                                                               : analysis->profile->series->unit;
}

char *summary_amount(const struct analysis *analysis, double weight)
{
    const Pcd__Series *series = analysis->profile->series;
    struct word figure = summary_weight(analysis, weight);
    const char *unit = g_str_equal(series->unit, "count") ? series->event : series->unit;
    if (g_str_equal(unit, "samples") && g_str_equal(figure.text, "1"))
        unit = "sample";
    if (g_str_equal(unit, "bytes") || mode_measures_time(profile_mode(analysis->profile)))
        return g_strdup(figure.text);
    g_autofree char *text = g_strconcat(figure.text, " ", unit, NULL);
    return text_printable(text);
}

char *summary_title(const struct profile *profile)
{
    GString *title = g_string_new(profile->imported_from);
    for (guint i = 0; !profile->imported_from && i < MIN(profile->targets->len, MAX_TARGETS_SHOWN);
         i++)
        g_string_append_printf(title, "%s%s", i ? ", " : "",
                               ((const struct profile_target *)profile->targets->pdata[i])->name);
    if (profile->filter)
        g_string_append_printf(title, " (%s)", profile->filter);
    return g_string_free(title, false);
}

char *summary_describe_filter(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    if (!profile->filter)
        return NULL;
    double whole = weights_total(analysis->weights, profile->whole);
    g_autofree char *amount = summary_amount(analysis, whole);
    g_autofree char *line = g_strdup_printf("Filtered by %s: %s of %s (%.1f%%)", profile->filter,
                                            summary_weight(analysis, analysis->total).text, amount,
                                            whole > 0 ? 100 * analysis->total / whole : 0);
    return text_printable(line);
}

static void append_stack_quality(GString *text, const struct quality *quality)
{
    if (!isnan(quality->complete_stacks))
        g_string_append_printf(text, "; %s whole stacks",
                               word_percent(quality->complete_stacks).text);
    if (!isnan(quality->named_frames))
        g_string_append_printf(text, "; %s named", word_percent(quality->named_frames).text);
}

/* No filter can say which CPU time went unsampled, or which samples were lost. */
static void add_filtered_quality(GPtrArray *lines, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    g_autofree char *filtered = summary_describe_filter(analysis);
    g_autoptr(GString) text = g_string_new(filtered);
    append_stack_quality(text, &analysis->quality);
    add_line(lines, "%s", text->str);
    g_string_assign(text, "");
    if (!isnan(analysis->quality.cpu_coverage))
        g_string_printf(text, "samples cover %s of the CPU time; ",
                        word_percent(analysis->quality.cpu_coverage).text);
    add_line(lines,
             "Shares are of that part, and CPU use is of the whole recording, in which %s%s lost",
             text->str, word_count(profile->lost + profile->dropped).text);
}

static void add_import(GPtrArray *lines, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    g_autoptr(GString) text = g_string_new(profile->imported_from);
    g_string_append_printf(text, "  %s", profile_origin_name(profile->origin));
    if (profile->start_unix_ns)
        g_string_append_printf(text, "  %s",
                               word_time(profile->start_unix_ns, "%Y-%m-%d %H:%M:%SZ").text);
    if (profile->duration_ns)
        g_string_append_printf(text, "  %s", word_seconds(profile->duration_ns).text);
    add_line(lines, "%s", text->str);

    double total = weights_total(analysis->weights, profile_whole(profile));
    g_autofree char *amount = summary_amount(analysis, total);
    g_string_assign(text, amount);
    if (analysis->weights.ns_per_sample > 0)
        g_string_append_printf(text, ", or %.2f s of CPU time",
                               total * analysis->weights.ns_per_sample / (double)NS_PER_S);
    add_line(lines, "%s; the file does not say what was lost, or how whole its stacks are",
             text->str);
    if (profile->filter)
        g_ptr_array_add(lines, summary_describe_filter(analysis));

    g_string_assign(text, "");
    for (size_t i = 1; i < profile_n_series(profile); i++)
        g_string_append_printf(text, "%s%s", i == 1 ? "; `report --series` shows " : ", ",
                               profile_series(profile, i).facts->event);
    if (profile->origin == PROFILE_PPROF)
        add_line(lines, "Sample type %s%s", profile->series->event, text->str);
}

static void add_quality(GPtrArray *lines, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const struct quality *quality = &analysis->quality;
    g_autoptr(GString) text = g_string_new(word_count(profile->samples->len).text);
    bool is_one = profile->samples->len == 1;
    g_string_append(text, is_one ? " sample" : " samples");
    if (profile->samples->len && !isnan(quality->cpu_coverage))
        g_string_append_printf(text, " cover%s %s of %s CPU time", is_one ? "s" : "",
                               word_percent(quality->cpu_coverage).text,
                               profile->targets->len > 1 ? "their" : "its");
    g_string_append_printf(text, "; %s lost", word_count(profile->lost + profile->dropped).text);
    if (profile->thinned)
        g_string_append_printf(text, "; %s skipped at a lowered rate",
                               word_count(profile->thinned).text);
    if (profile->carried)
        g_string_append_printf(text, "; %s more wait%s timed without a stack",
                               word_count(profile->carried).text, profile->carried == 1 ? "" : "s");
    append_stack_quality(text, quality);
    add_line(lines, "%s", text->str);
}

static void add_event(GPtrArray *lines, const struct profile *profile)
{
    const Pcd__Series *series = profile->series;
    g_autoptr(GString) others = g_string_new(NULL);
    for (size_t i = 1; i < profile_n_series(profile); i++)
        g_string_append_printf(others, "%s%s",
                               i == 1 ? "; `report --series` shows the stacks of " : ", ",
                               profile_series(profile, i).facts->event);
    g_autofree char *rate = series->frequency_hz
                                ? g_strdup_printf("at %u Hz", series->frequency_hz)
                                : g_strdup_printf("every %s %s", word_count(series->period).text,
                                                  series->period_is_time ? "ns" : "events");
    if (profile->recalled_hz) {
        bool has_bursts = profile->recalled_hz < series->frequency_hz;
        add_line(lines, "Recalled from the flight recorder, which sampled on %s at %u Hz%s%s",
                 series->event, profile->recalled_hz, has_bursts ? ", and for triggers " : "",
                 has_bursts ? rate : "");
        return;
    }
    bool has_choice = *series->choice;
    add_line(lines, "Sampled on %s %s%s%s%s%s", series->event, rate, has_choice ? " (" : "",
             series->choice, has_choice ? ")" : "", others->str);
}

GPtrArray *summary_target_lines(const struct profile *profile)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    add_targets(lines, profile);
    return lines;
}

GPtrArray *summary_lines(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    if (profile->origin == PROFILE_RECORDED) {
        add_targets(lines, profile);
        (profile->filter ? add_filtered_quality : add_quality)(lines, analysis);
        if (profile_mode(profile)->kind == MODE_CPU)
            add_event(lines, profile);
        for (guint i = 0; i < analysis->digest->lines->len; i++)
            add_line(lines, "%s", (const char *)analysis->digest->lines->pdata[i]);
    } else {
        add_import(lines, analysis);
    }
    for (guint i = 0; i < profile->notes->len; i++)
        add_line(lines, "Note: %s", (const char *)profile->notes->pdata[i]);
    return lines;
}

GPtrArray *summary_warning_lines(const struct profile *profile, size_t most)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    guint n_warnings = profile->warnings->len;
    /* Those about quality come last and matter most, so the middle is what is left out. */
    for (guint i = 0; i < n_warnings; i++) {
        const struct profile_warning *warning = profile_warning(profile, i);
        if (i >= most / 4 && i + (most - most / 4) < n_warnings)
            continue;
        add_line(lines, "warning: %s", warning->message);
        bool hint_recurs = i + 1 < n_warnings && warning[1].hint == warning->hint;
        if (*warning->hint && !hint_recurs)
            add_line(lines, "hint: %s", warning->hint);
    }
    if (n_warnings > most)
        add_line(lines, "and %zu more warnings, which %s shows", n_warnings - most,
                 profile_has_samples(profile) ? "`pcctl report`" : "--json");
    return lines;
}

void summary_write(GPtrArray *lines, GString *out)
{
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(out, "%s\n", (const char *)lines->pdata[i]);
    g_ptr_array_unref(lines);
}

void summary_write_warnings(const struct profile *profile, size_t most, GString *out)
{
    if (profile->warnings->len)
        summary_write(summary_warning_lines(profile, most), g_string_append_c(out, '\n'));
}

char *summary_function_name(const struct function *function)
{
    g_autofree char *name = text_printable(function ? function->name : "");
    return function && function->kind == FUNCTION_KERNEL ? g_strconcat(name, "_[k]", NULL)
                                                         : MOVE(name);
}
