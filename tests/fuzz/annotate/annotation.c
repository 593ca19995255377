/* annotation.c: a recording's frames, uncompressed, through the annotation of each function. */
#include "../load.h"

#include "annotate/annotation.h"
#include "annotate/function_choice.h"

#include <jansson.h>

enum {
    MAX_FUNCTIONS = 8
};

static void annotate(const struct analysis *analysis, struct profile *profile, const char *name)
{
    struct error err;
    uint32_t function;
    if (!function_choose(analysis, name, NULL, &function, &err))
        return;
    OWNED(annotation) annotation = annotation_new(analysis, profile, function);
    g_autoptr(GString) text = g_string_new(NULL);
    annotation_write_text(annotation, false, text);
    REQUIRE(g_utf8_validate_len(text->str, text->len, NULL) && !strchr(text->str, '\033'));
    g_autoptr(GString) json = g_string_new(NULL);
    annotation_write_json(annotation, json);
    json_auto_t *document = json_loadb(json->str, json->len, 0, NULL);
    REQUIRE(json_object_size(document));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(profile) profile = profile_new();
    fuzz_load(profile, data, size);
    if (!profile->series)
        return 0;
    OWNED(analysis) analysis = analysis_new(profile);
    for (size_t i = 0; i < MIN(function_table_size(analysis->functions), MAX_FUNCTIONS); i++) {
        g_autofree char *bare =
            function_bare_name(function_table_get(analysis->functions, i)->name);
        annotate(analysis, profile, bare);
    }
    return 0;
}
