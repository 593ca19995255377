/* findings_text.c: a snapshot for a terminal. */
#include <math.h>

#include "base/clock.h"
#include "export/summary.h"
#include "snapshot/findings.h"
#include "terminal/table.h"
#include "terminal/wording.h"

enum {
    NAME_WIDTH = 64,
    MOST_WARNINGS = 4,
    FEWEST_SAMPLES = 20, /* for shares that mean something */
    MOST_IN_FULL = 3,    /* more would not fit a screen */
    VERDICT_WIDTH = 200,
};

static void write_cpu(const struct findings *f, GString *out)
{
    const struct profile_target *target = f->target;
    g_autoptr(GString) text = g_string_new(NULL);
    if (target->quota_cpus > 0)
        g_string_append_printf(text, "%.2f of a quota of %.2f CPUs, throttled in %s of %s periods",
                               f->used, target->quota_cpus,
                               word_count(target->throttled_periods).text,
                               word_count(target->periods).text);
    else
        g_string_append_printf(text, "%.2f of %u CPUs, with no quota", f->used, f->vitals->cpus);
    if (f->user / f->used >= 0)
        g_string_append_printf(text, "; %.0f%% user, %.0f%% kernel", 100 * f->user / f->used,
                               100 * f->kernel / f->used);
    if (!isnan(f->ipc))
        g_string_append_printf(text, "; IPC %.2f", f->ipc);
    wording_add_line(out, "CPU       %s", text->str);
}

static void write_threads(const struct findings *f, GString *out)
{
    const Pcd__Vitals *v = f->vitals;
    wording_add_line(out,
                     "Threads   %u in %u process%s; %.1f running at once; %s switches a second",
                     v->threads, v->processes, v->processes == 1 ? "" : "es", f->used,
                     word_amount(findings_rate(f, f->switches)).text);
    g_autofree char *lock = isnan(v->lock_threads) ? g_strdup("an unknown number")
                                                   : g_strdup_printf("%.1f", v->lock_threads);
    wording_add_line(out,
                     "Waiting   %.1f threads for a CPU, %s for a contended lock, %.1f for the disk",
                     f->runqueue, lock, v->disk_threads);
}

static void write_memory_and_io(const struct findings *f, GString *out)
{
    const Pcd__Vitals *v = f->vitals;
    double seconds = clock_seconds(MAX(v->duration_ns, 1));
    bool has_limit = v->memory_limit_bytes > 0;
    wording_add_line(out, "Memory    %s%s%s; %s faults a second, %s of them major",
                     word_bytes(v->memory_bytes).text, has_limit ? " of " : ", with no limit",
                     has_limit ? word_bytes(v->memory_limit_bytes).text : "",
                     word_amount(findings_rate(f, f->minor_faults + f->major_faults)).text,
                     word_amount(findings_rate(f, f->major_faults)).text);
    wording_add_line(out, "Disk      %s read and %s written a second",
                     word_bytes(v->read_bytes / seconds).text,
                     word_bytes(v->write_bytes / seconds).text);
    if (!isnan(f->pressure[0] + f->pressure[1] + f->pressure[2]))
        wording_add_line(
            out, "Pressure  stalled %s of the time for a CPU, %s for memory, %s for I/O",
            word_percent(MIN(f->pressure[0], 1)).text, word_percent(MIN(f->pressure[1], 1)).text,
            word_percent(MIN(f->pressure[2], 1)).text);
}

static void write_code(const struct findings *f, GString *out)
{
    for (guint i = 0; i < f->runtimes->len; i++)
        g_string_append_printf(out, "%s%s%s", i ? ", " : "Runtimes  ",
                               (const char *)f->runtimes->pdata[i],
                               i + 1 == f->runtimes->len ? "\n" : "");
    for (guint i = 0; i < f->functions->len; i++) {
        const struct hot_function *hot = &g_array_index(f->functions, struct hot_function, i);
        if (hot->self < f->n_samples / 100 || f->n_samples < FEWEST_SAMPLES)
            break;
        OWNED(table) line = table_new("lrl", NAME_WIDTH);
        g_autofree char *name = summary_function_name(hot->function);
        g_autofree char *share =
            g_strdup_printf("%4s", word_percent(hot->self / f->n_samples).text);
        table_add_row(line, (const char *[]){i ? "        " : "Hottest ", share, name});
        table_write(line, out);
    }
}

static void write_in_full(const struct findings *f, const struct profile *profile, GString *out)
{
    g_autofree char *identity = summary_describe_target(f->target);
    g_autofree char *end = summary_describe_end(f->target);
    wording_add_line(out, "%s  %s  %s  %s", identity, f->target->host,
                     word_time(profile->start_unix_ns, "%Y-%m-%d %H:%M:%SZ").text,
                     word_seconds(profile->duration_ns).text);
    if (end)
        wording_add_line(out, "%s", end);
    write_cpu(f, g_string_append_c(out, '\n'));
    write_threads(f, out);
    write_memory_and_io(f, out);
    write_code(f, out);
}

static void write_verdict(const struct findings *f, GString *out)
{
    wording_add_line(g_string_append_c(out, '\n'), "%s", f->verdict.message);
    wording_add_line(out, "Next:  %s", f->verdict.next);
}

static void write_overview(const GPtrArray *all, const struct profile *profile, GString *out)
{
    OWNED(table) table = table_new("lrrrl", VERDICT_WIDTH);
    table_add_row(table, (const char *[]){"name", "CPUs", "memory", "threads", "verdict"});
    for (guint i = 0; i < all->len; i++) {
        const struct findings *f = all->pdata[i];
        g_autofree char *name = profile_has_several_hosts(profile)
                                    ? g_strconcat(f->target->host, "/", f->target->name, NULL)
                                    : g_strdup(f->target->name);
        g_autofree char *used = g_strdup_printf("%.2f", f->used);
        table_add_row(table,
                      (const char *[]){name, used, word_bytes(f->vitals->memory_bytes).text,
                                       word_count(f->vitals->threads).text, f->verdict.code});
    }
    table_write(table, out);
    g_string_append(out, "\nThe busiest:\n");
}

void findings_write_text(const GPtrArray *all, const struct profile *profile, GString *out)
{
    bool is_overview = all->len > MOST_IN_FULL;
    guint n_in_full = is_overview ? 1 : all->len;
    if (is_overview)
        write_overview(all, profile, out);
    for (guint i = 0; i < n_in_full; i++) {
        write_in_full(all->pdata[i], profile, g_string_append(out, i ? "\n" : ""));
        if (i + 1 == n_in_full) /* so that the screen ends with a verdict */
            summary_write_warnings(profile, MOST_WARNINGS, out);
        write_verdict(all->pdata[i], out);
    }
}
