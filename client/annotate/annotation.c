#include "annotate/annotation.h"

#include <string.h>

#include "annotate/function_choice.h"
#include "terminal/wording.h"

enum {
    /* How far from where a function is said to be declared its name may stand. */
    NAME_WITHIN_LINES = 3,
    FEW_SAMPLES = 100,
};

#define WORD_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

/* True, too, of a function whose name is a compiler's invention, as a closure's is. */
static bool is_declared_at(const struct source_text *text, const char *function, uint32_t line)
{
    g_autofree char *bare = function_bare_name(function);
    const char *word = bare + strlen(bare);
    while (word > bare && strchr(WORD_CHARACTERS, word[-1]))
        word--;
    if (!line || !*word || g_ascii_isdigit(word[strlen(word) - 1]))
        return true;
    for (size_t i = line > NAME_WITHIN_LINES ? line - NAME_WITHIN_LINES : 1;
         i <= MIN((size_t)line + NAME_WITHIN_LINES, text->n_lines); i++)
        if (strstr(text->lines[i - 1], word))
            return true;
    return false;
}

static void find_sources(struct annotation *a, struct profile *profile)
{
    static const char hint[] = "give --source-dir the sources that this very build was made from";
    const GPtrArray *lines = a->costs->lines;
    const char *name = a->costs->function->name;
    g_autoptr(GHashTable) unfit = g_hash_table_new(NULL, NULL);
    for (guint i = 0; source_finder_has_folders(profile->sources) && i < lines->len; i++) {
        const struct line_cost *line = lines->pdata[i];
        if (!line->line || g_hash_table_contains(unfit, line->file))
            continue;
        const struct source_text *text = source_finder_find(profile->sources, line->file);
        if (text && line->line <= text->n_lines) {
            g_hash_table_insert(a->sources, (char *)line->file, (void *)text);
            if (!i && !is_declared_at(text, name, line->start_line))
                profile_warnf(profile, "source_differs", hint,
                              "%s may be another version: it does not declare %s at line %u",
                              text->path, name, line->start_line);
            continue;
        }
        g_hash_table_add(unfit, (char *)line->file);
        g_hash_table_remove(a->sources, line->file);
        if (text)
            profile_warnf(profile, "source_differs", hint, "%s is not shown, as it has no line %u",
                          text->path, line->line);
        else
            profile_warnf(profile, "no_source", "a --source-dir must hold some tail of that path",
                          "%s was not found", line->file);
    }
}

static void check_lines(const struct annotation *a, struct profile *profile)
{
    const struct function *function = a->costs->function;
    const GPtrArray *lines = a->costs->lines;
    if (lines->len > 1 || (lines->len && ((const struct line_cost *)lines->pdata[0])->line))
        return;
    if (function->kind == FUNCTION_KERNEL)
        profile_warnf(profile, "no_lines", "", "pcd knows no lines for the kernel");
    else if (profile->origin != PROFILE_RECORDED)
        profile_warnf(profile, "no_lines", "", "the file has no lines for %s", function->name);
    else
        profile_warnf(
            profile, "no_lines",
            *function->module->build_id
                ? "build it with -g, or give its debug file with --symbol-dir DIR or --debuginfod"
                : "build it with -g, and record again",
            "%s has no line numbers for %s", function->module->path, function->name);
}

static const char *why_no_code(const struct annotation *a, const struct profile *profile,
                               const char **hint)
{
    const struct profile_module *module = a->costs->function->module;
    *hint = "";
    if (profile->origin != PROFILE_RECORDED) {
        *hint = "annotate a .pcprof that `pcctl profile` wrote";
        return "this kind of file holds none";
    }
    if (module->kind != PCD__MODULE__KIND__FILE)
        return module->kind == PCD__MODULE__KIND__KERNEL ? "the kernel's is never kept"
                                                         : "it is in no file";
    if (*module->problem)
        return module->problem;
    if (!profile_mode(profile)->samples_cpu)
        return "this mode keeps none";
    if (!profile->keeps_code) {
        *hint = "record with `pcctl profile`, without --no-code; an older pcd must be upgraded";
        return "the recording kept none";
    }
    *hint = "record for longer, or just the process that runs it";
    return "only that of hot functions is kept";
}

static void check_code(const struct annotation *a, struct profile *profile)
{
    const struct code_listing *listing = a->listing;
    const char *hint;
    const char *why = why_no_code(a, profile, &hint);
    double missing = MIN(listing->uncovered / a->costs->cost.total, 1);
    if (!listing->blocks->len)
        profile_warnf(profile, "no_code", hint, "there is no machine code for %s: %s",
                      a->costs->function->name, why);
    else if (missing >= 0.01)
        profile_warnf(profile, "partial_code", hint, "%s of its cost has no machine code: %s",
                      word_percent(missing).text, why);
    if (listing->n_undecoded_bytes)
        profile_warnf(profile, "undecoded_code", "`objdump -d` on the program may know them",
                      "%zu bytes could not be decoded, and are shown as they are",
                      listing->n_undecoded_bytes);
}

struct annotation *annotation_new(const struct analysis *analysis, struct profile *profile,
                                  uint32_t function)
{
    struct annotation *a = g_new0(struct annotation, 1);
    a->analysis = analysis;
    a->costs = function_costs_new(analysis, function);
    a->listing = code_listing_new(profile, a->costs);
    a->sources = g_hash_table_new(NULL, NULL);
    find_sources(a, profile);
    check_lines(a, profile);
    check_code(a, profile);
    if (g_str_equal(profile->series->unit, "samples") && a->costs->cost.total < FEW_SAMPLES)
        profile_warnf(profile, "few_function_samples", "record for longer, or with a higher -F",
                      "with %.0f samples in %s, its shares are rough", a->costs->cost.total,
                      a->costs->function->name);
    return a;
}

void annotation_free(struct annotation *a)
{
    if (!a)
        return;
    g_hash_table_unref(a->sources);
    code_listing_free(a->listing);
    function_costs_free(a->costs);
    g_free(a);
}

const char *annotation_source_line(const struct annotation *a, const char *file, uint32_t line)
{
    const struct source_text *text = g_hash_table_lookup(a->sources, file);
    return text && line && line <= text->n_lines ? text->lines[line - 1] : NULL;
}
