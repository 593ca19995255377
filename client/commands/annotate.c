/* annotate.c: `pcctl annotate`, which shows a function's cost by source line and instruction. */

#include "annotate/annotation.h"
#include "annotate/function_choice.h"
#include "commands/command.h"
#include "commands/filter_flags.h"
#include "commands/naming_flags.h"
#include "commands/source_flags.h"
#include "export/output.h"
#include "profile/profile_file.h"

#define USAGE_HINT                                                                                 \
    "write it as `pcctl annotate FILE FUNCTION`, with quotes around a name with spaces"

struct wishes {
    const char *module;
    const char *event;
    bool lists_all;
    bool as_json;
    struct naming naming;
    struct filter *filter;
    struct source_finder *sources;
};

static const struct flag view_flags[] = {
    {"module", 0, "NAME", "the file that holds the function, by path or base name",
     FLAG_TEXT(struct wishes, module)},
    {"series", 0, "EVENT", "the event to show, of several (default: the first)",
     FLAG_TEXT(struct wishes, event)},
    {"all", 0, NULL, "list every line and instruction, however cold",
     FLAG_SWITCH(struct wishes, lists_all)},
    {0},
};

static bool show(struct profile *profile, const char *name, const struct wishes *wishes,
                 struct error *err)
{
    OWNED(analysis) analysis = analysis_new(profile);
    uint32_t function;
    if (!function_choose(analysis, name, wishes->module, &function, err))
        return false;
    OWNED(annotation) annotation = annotation_new(analysis, profile, function);
    g_autoptr(GString) out = g_string_new(NULL);
    if (wishes->as_json)
        annotation_write_json(annotation, out);
    else
        annotation_write_text(annotation, wishes->lists_all, out);
    return output_print(out, err);
}

static bool annotate(char **operands, const struct wishes *wishes, struct error *err)
{
    if (!operands[0])
        return error_set(err, ERROR_USAGE, 0, USAGE_HINT, "no profile was named");
    if (operands[1] && operands[2])
        return error_set(err, ERROR_USAGE, 0, USAGE_HINT, "unexpected argument \"%s\"",
                         operands[2]);
    if (!naming_check(&wishes->naming, err))
        return false;
    OWNED(profile) whole =
        profile_file_read((const char *[]){operands[0], NULL}, wishes->event, NULL, err);
    if (!whole)
        return false;
    whole->sources = wishes->sources;
    if (!g_str_equal(operands[0], "-"))
        g_ptr_array_add(whole->saved_as, operands[0]);
    naming_run(&wishes->naming, whole, NULL);
    OWNED(profile) profile = filter_apply_or_explain(wishes->filter, whole, err);
    return profile && show(profile, operands[1], wishes, err);
}

int command_annotate(struct command_line *line, struct error *err)
{
    OWNED(source_finder) sources = source_finder_new();
    OWNED(filter) filter = filter_new();
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    struct wishes wishes = {.naming.folders = folders, .filter = filter, .sources = sources};
    const struct flag_group groups[] = {
        {"What to show", view_flags, &wishes},
        {"Sources", source_flags, sources},
        {"Filters", filter_flags, filter},
        {"More names and lines", naming_flags, &wishes.naming},
        {"Output", json_flags, &wishes.as_json},
        {0},
    };
    if (options_parse(line, groups, err) &&
        (line->wants_help || annotate(line->operands, &wishes, err)))
        return EXIT_DONE;
    return exit_status_of(err);
}
