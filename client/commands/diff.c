/* diff.c: `pcctl diff`, which compares profiles and gates a build on the change. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "commands/command.h"
#include "diff/comparison_json.h"
#include "diff/comparison_text.h"
#include "diff/figures.h"
#include "export/output.h"
#include "profile/profile_file.h"
#include "web/page/comparison_page.h"

#define USAGE_HINT "run `pcctl diff BASE NEW`, or repeat --base FILE and --new FILE"

enum {
    DEFAULT_ROWS = 20
};

struct job {
    GPtrArray *paths[N_SIDES];
    GArray *work;
    double gate;
    const char *event;
    uint64_t most_rows;
    bool as_json;
    GPtrArray *output_paths;
    GPtrArray *outputs;
    /* They own what has been read: */
    GPtrArray *profiles;
    GPtrArray *analyses;
    GArray *runs[N_SIDES];
};

static bool add_run(void *job, const struct flag *flag, const char *value,
                    G_GNUC_UNUSED struct error *err)
{
    g_ptr_array_add(((struct job *)job)->paths[flag->detail], (char *)value);
    return true;
}

static bool add_work(void *job, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     struct error *err)
{
    return figures_parse_work(value, g_array_set_size(((struct job *)job)->work, 0)) ||
           error_set(err, ERROR_USAGE, 0, "give numbers above 0, like --work 12000,11500",
                     "\"%s\" is no value for --work", value);
}

static bool set_gate(void *job, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     struct error *err)
{
    return figures_parse_percent(value, &((struct job *)job)->gate) ||
           error_set(err, ERROR_USAGE, 0, "give a percentage, like --fail-above 5",
                     "\"%s\" is no value for --fail-above", value);
}

static bool set_rows(void *job, const struct flag *flag, const char *value, struct error *err)
{
    return options_number(flag, value, 1, INT32_MAX, &((struct job *)job)->most_rows, err);
}

static bool add_output(void *job, G_GNUC_UNUSED const struct flag *flag, const char *value,
                       G_GNUC_UNUSED struct error *err)
{
    if (!g_str_equal(value, "-")) /* it is written there in any case */
        g_ptr_array_add(((struct job *)job)->output_paths, (char *)value);
    return true;
}

static const struct flag run_flags[] = {
    {"base", 0, "FILE", "a run of the base; repeatable, to learn the noise", add_run, SIDE_BASE},
    {"new", 0, "FILE", "a run of the new build; repeatable", add_run, SIDE_NEW},
    {"work", 0, "BASE_N,NEW_N", "the work in a run, such as requests; or one N for each file",
     add_work, 0},
    {"series", 0, "EVENT", "the event to compare, of several (default: the first)",
     FLAG_TEXT(struct job, event)},
    {0},
};

static const struct flag gate_flags[] = {
    {"fail-above", 0, "PERCENT", "exit 3 on greater growth, beyond noise; 5 if inconclusive",
     set_gate, 0},
    {0},
};

static const struct flag output_flags[] = {
    {"output", 'o', "FILE", "also write a flame graph (.html), .json or .txt; repeatable",
     add_output, 0},
    {"rows", 'n', "N", "how many functions the text lists (default: 20)", set_rows, 0},
    {0},
};

/* A profile that is given twice would seem to prove that runs do not differ. */
static bool check_distinct(const GPtrArray *paths, struct error *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < paths->len; i++)
        if (!g_hash_table_add(seen, paths->pdata[i]))
            return error_set(err, ERROR_USAGE, 0, "record each run into a file of its own",
                             "%s is given twice for one side", (char *)paths->pdata[i]);
    return true;
}

static bool reads_stdin(GPtrArray *paths)
{
    return g_ptr_array_find_with_equal_func(paths, "-", g_str_equal, NULL);
}

/* The operands stand for the sides that have no flag. */
static bool settle_paths(struct job *job, char **operands, struct error *err)
{
    for (int side = 0; side < N_SIDES; side++) {
        if (!job->paths[side]->len && *operands)
            g_ptr_array_add(job->paths[side], *operands++);
        if (!job->paths[side]->len)
            return error_set(err, ERROR_USAGE, 0, USAGE_HINT, "no %s profile was named",
                             side == SIDE_BASE ? "base" : "new");
        if (!check_distinct(job->paths[side], err))
            return false;
    }
    if (*operands)
        return error_set(err, ERROR_USAGE, 0, USAGE_HINT, "%s belongs to neither side", *operands);
    if (reads_stdin(job->paths[SIDE_BASE]) && reads_stdin(job->paths[SIDE_NEW]))
        return error_set(err, ERROR_USAGE, 0, "name a file for one of them",
                         "both sides cannot come from standard input");
    guint n_files = job->paths[SIDE_BASE]->len + job->paths[SIDE_NEW]->len;
    if (job->work->len && job->work->len != N_SIDES && job->work->len != n_files)
        return error_set(err, ERROR_USAGE, 0,
                         "give BASE_N,NEW_N, or one number for each file, the base's first",
                         "--work has %u number%s, for %u files", job->work->len,
                         job->work->len == 1 ? "" : "s", n_files);
    return true;
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool open_output(struct job *job, const char *path, const struct format *format,
                        struct error *err)
{
    if (!format ||
        !g_strv_contains((const char *const[]){"html", "json", "text", NULL}, format->name))
        return error_set(err, ERROR_USAGE, 0, "end its name in .html, .json or .txt",
                         "a comparison cannot be written as %s", path);
    for (int side = 0; side < N_SIDES; side++)
        for (guint i = 0; i < job->paths[side]->len; i++)
            if (is_same_file(path, job->paths[side]->pdata[i]))
                return error_set(err, ERROR_USAGE, 0, "choose another place with -o",
                                 "%s is one of the profiles to compare", path);
    struct output *output = output_new(path, format, false, err);
    if (output)
        g_ptr_array_add(job->outputs, output);
    return output;
}

static bool open_outputs(struct job *job, struct error *err)
{
    for (guint i = 0; i < job->output_paths->len; i++)
        if (!open_output(job, job->output_paths->pdata[i],
                         format_by_path(job->output_paths->pdata[i]), err))
            return false;
    return open_output(job, "-", format_by_name(job->as_json ? "json" : "text", err), err);
}

static const struct analysis *read_merged(struct job *job, const char *const *paths,
                                          struct error *err)
{
    struct profile *profile = profile_file_read(paths, job->event, NULL, err);
    if (!profile)
        return NULL;
    struct analysis *analysis = analysis_new(profile);
    g_ptr_array_add(job->profiles, profile);
    g_ptr_array_add(job->analyses, analysis);
    return analysis;
}

static bool read_runs(struct job *job, struct error *err)
{
    for (int side = 0; side < N_SIDES; side++) {
        for (guint i = 0; i < job->paths[side]->len; i++) {
            guint place = job->work->len == N_SIDES ? (guint)side : job->profiles->len;
            const char *path = job->paths[side]->pdata[i];
            struct run run = {read_merged(job, (const char *[]){path, NULL}, err), path,
                              job->work->len ? g_array_index(job->work, double, place) : 0};
            if (!run.analysis)
                return false;
            g_array_append_val(job->runs[side], run);
        }
    }
    return true;
}

/* All of a side's runs, unless they cannot be read again or merged; then its first. */
static const struct analysis *side_to_draw(struct job *job, enum side side)
{
    const struct analysis *first = g_array_index(job->runs[side], struct run, 0).analysis;
    g_autoptr(GPtrArray) paths = g_ptr_array_copy(job->paths[side], NULL, NULL);
    for (guint i = 0; i < paths->len; i++)
        if (paths->len == 1 || reads_stdin(paths) ||
            !g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR))
            return first;
    g_ptr_array_add(paths, NULL);
    struct error ignored;
    const struct analysis *merged = read_merged(job, (const char *const *)paths->pdata, &ignored);
    return merged ? merged : first;
}

static bool write_output(struct job *job, const struct comparison *comparison,
                         struct output *output, struct error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *format = output_format(output)->name;
    if (g_str_equal(format, "html"))
        comparison_page_write(
            comparison,
            (const struct analysis *[]){side_to_draw(job, SIDE_BASE), side_to_draw(job, SIDE_NEW)},
            page_write_comparison, text);
    else if (g_str_equal(format, "json"))
        comparison_json_write(comparison, text);
    else
        comparison_text_write(comparison, job->most_rows, text);
    /* A reader such as `head` does not change the verdict. */
    return output_write(output, text, err) || err->os_errno == EPIPE;
}

static int compare(struct job *job, char **operands, struct error *err)
{
    if (!settle_paths(job, operands, err) || !open_outputs(job, err) || !read_runs(job, err))
        return exit_status_of(err);
    struct comparison_request request = {.gate = job->gate};
    for (int side = 0; side < N_SIDES; side++) {
        request.runs[side] = &g_array_index(job->runs[side], struct run, 0);
        request.n_runs[side] = job->runs[side]->len;
    }
    OWNED(comparison) comparison = comparison_new(&request, err);
    if (!comparison)
        return exit_status_of(err);
    for (guint i = 0; i < job->outputs->len; i++)
        if (!write_output(job, comparison, job->outputs->pdata[i], err))
            return EXIT_FAILED;

    *err = (struct error){0};
    if (isnan(job->gate) || (!comparison->exceeds_gate && !comparison->is_inconclusive))
        return EXIT_DONE;
    if (job->as_json) { /* or a build's log would not say why it failed */
        g_autofree char *verdict = comparison_text_verdict(comparison);
        error_set(err, ERROR_FAILED, 0,
                  comparison->is_inconclusive ? comparison_warning(comparison, 0)->hint : NULL,
                  "%s", verdict);
    }
    return comparison->exceeds_gate ? EXIT_GATE_EXCEEDED : EXIT_GATE_INCONCLUSIVE;
}

static void job_clear(struct job *job)
{
    for (int side = 0; side < N_SIDES; side++) {
        g_ptr_array_unref(job->paths[side]);
        g_array_unref(job->runs[side]);
    }
    g_array_unref(job->work);
    g_ptr_array_unref(job->output_paths);
    g_ptr_array_unref(job->outputs);
    g_ptr_array_unref(job->analyses);
    g_ptr_array_unref(job->profiles);
}

int command_diff(struct command_line *line, struct error *err)
{
    __attribute__((cleanup(job_clear))) struct job job = {
        .paths = {g_ptr_array_new(), g_ptr_array_new()},
        .work = g_array_new(false, false, sizeof(double)),
        .gate = NAN,
        .most_rows = DEFAULT_ROWS,
        .output_paths = g_ptr_array_new(),
        .outputs = g_ptr_array_new_with_free_func((GDestroyNotify)output_free),
        .profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free),
        .analyses = g_ptr_array_new_with_free_func((GDestroyNotify)analysis_free),
        .runs = {g_array_new(false, false, sizeof(struct run)),
                 g_array_new(false, false, sizeof(struct run))},
    };
    const struct flag_group groups[] = {
        {"What to compare: .pcprof, folded or pprof files", run_flags, &job},
        {"Gate", gate_flags, &job},
        {"Output", output_flags, &job},
        {"In place of text, on standard output", json_flags, &job.as_json},
        {0},
    };
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    return line->wants_help ? EXIT_DONE : compare(&job, line->operands, err);
}
