#include "commands/profile_job.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "commands/command_flags.h"
#include "commands/next_step.h"
#include "terminal/wording.h"

enum {
    MAX_STEM_BYTES = 100
};

static const char *const default_extensions[] = {".pcprof", ".html", NULL};

static bool add_note(void *notes, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     G_GNUC_UNUSED struct error *err)
{
    g_ptr_array_add(notes, (char *)value);
    return true;
}

const struct flag note_flags[] = {
    {"note", 0, "TEXT", "a remark, stored in the profile and shown in every view", add_note, 0},
    {0},
};

/* "NAME-TIME", where the name comes from the target, and so must be made safe. */
static char *file_stem(const struct profile *profile)
{
    const struct profile_target *only =
        profile->targets->len == 1 ? profile->targets->pdata[0] : NULL;
    const char *name = !only ? "profile"
                       : only->container.id && only->kind != PCD__TARGET__KIND__COMMAND
                           ? only->container.name
                           : only->name;
    g_autofree char *safe = g_strcanon(g_strndup(name, MAX_STEM_BYTES),
                                       G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-", ' ');
    GString *stem = g_string_new(NULL);
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    for (char **word = words; *word; word++) {
        const char *start = *word + strspn(*word, ".-");
        if (*start)
            g_string_append_printf(stem, "%s-", start);
    }
    g_string_append(stem, word_time(profile->start_unix_ns, "%Y%m%d-%H%M%S").text);
    return g_string_free(stem, false);
}

bool profile_job_prepare(struct profile_job *job, struct error *err)
{
    const struct destinations *given = job->destinations;
    if (job->capture.request->command &&
        (g_ptr_array_find_with_equal_func(given->paths, "-", g_str_equal, NULL) ||
         (given->format && !given->paths->len)))
        return command_flags_refuse_stdout(err);
    job->awaits_names = !destinations_were_given(given);
    if (!job->awaits_names)
        return destinations_open(job->destinations, err);
    OWNED(destinations) trial = destinations_new();
    if (destinations_add_new(trial, NULL, "profile", default_extensions, err))
        return true;
    g_autofree char *folder = g_get_current_dir();
    return error_set(err, ERROR_FAILED, err->os_errno,
                     "change to another folder, or name a place with -o",
                     "cannot write to the current folder, %s", folder);
}

static bool name_default_files(struct profile_job *job, struct error *err)
{
    g_autofree char *stem = job->awaits_names ? file_stem(job->capture.profile) : NULL;
    job->awaits_names =
        stem && !destinations_add_new(job->destinations, NULL, stem, default_extensions, err);
    return !job->awaits_names;
}

static bool save(void *context)
{
    struct profile_job *job = context;
    struct error repeated_at_the_end;
    return name_default_files(job, &repeated_at_the_end) &&
           destinations_keep_up(job->destinations, job->capture.frames, &repeated_at_the_end);
}

/* A recording cannot be had again, so one with nowhere to go is put in the temporary folder. */
static void rescue(const struct profile_job *job, struct error *err)
{
    if (destinations_find(job->destinations, "pcprof"))
        return;
    OWNED(destinations) spare = destinations_new();
    g_autofree char *stem = file_stem(job->capture.profile);
    struct error ignored;
    if (!destinations_add_new(spare, g_get_tmp_dir(), stem, (const char *[]){".pcprof", NULL},
                              &ignored) ||
        !destinations_finish(spare, job->capture.frames, NULL, &ignored))
        return;
    g_autofree char *path = wording_shell_word(output_path(spare->outputs->pdata[0]));
    error_hint(err, "the recording is safe: `pcctl report %s -o FILE` converts it", path);
}

static void show_closing_screen(const struct profile_job *job, const struct analysis *analysis)
{
    const struct destinations *destinations = job->destinations;
    g_autoptr(GString) screen = g_string_new(NULL);
    text_write_screen(analysis, screen);
    g_autoptr(GString) written = g_string_new(NULL);
    for (guint i = 0; i < destinations->outputs->len; i++) {
        const struct output *output = destinations->outputs->pdata[i];
        if (output_is_file(output))
            g_string_append_printf(written, "%s%s", written->len ? ", " : "", output_path(output));
    }
    if (written->len) {
        g_string_append_c(screen, '\n');
        if (analysis->total > 0)
            next_step_write(&job->capture, analysis, destinations, screen);
        g_autofree char *printable = text_printable(written->str);
        g_string_append_printf(screen, "Wrote: %s\n", printable);
    }
    fputs(screen->str, stderr);
}

int profile_job_run(struct profile_job *job, struct error *err)
{
    OWNED(profile) profile = job->capture.profile = profile_new();
    g_autoptr(GByteArray) frames = job->capture.frames = g_byte_array_new();
    job->capture.save = save;
    job->capture.context = job;
    bool is_whole = capture_run(&job->capture, err);
    if (!job->capture.is_armed)
        return exit_status_of(err);

    save(job); /* first, since naming may take long */
    naming_run(job->naming, job->capture.profile, job->capture.frames);
    destinations_note_saved(job->destinations, job->capture.profile);
    OWNED(analysis) analysis = analysis_new(job->capture.profile);
    /* Ctrl-C ends the rest of a pipeline too. */
    job->destinations->needs_its_reader = job->capture.was_interrupted;
    bool is_written = name_default_files(job, err) &&
                      destinations_finish(job->destinations, job->capture.frames, analysis, err);
    if (!is_written)
        rescue(job, err);
    show_closing_screen(job, analysis);
    return !is_written ? EXIT_FAILED : is_whole ? EXIT_DONE : EXIT_CUT_SHORT;
}
