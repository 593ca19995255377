/* exports.h: takes a profile, however odd, through the analysis, every view and every export. */
#pragma once

#include "fuzz.h"

#include "analysis/analysis.h"
#include "export/format.h"

#include <jansson.h>

static inline void fuzz_export(const struct analysis *analysis, const struct format *format)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (format->pour)
        format->pour(analysis, &(struct sink){.text = out, .fd = -1});
    else
        format->write(analysis, out);
    REQUIRE(format->is_binary ||
            (g_utf8_validate_len(out->str, out->len, NULL) && !strchr(out->str, '\033')));
    if (format->write == json_write) {
        json_auto_t *document = json_loadb(out->str, out->len, 0, NULL);
        REQUIRE(json_object_size(document));
    }
}

static inline void fuzz_exports(struct profile *profile)
{
    OWNED(analysis) analysis = analysis_new(profile);
    g_autofree char *list = format_names();
    g_auto(GStrv) names = g_strsplit(list, ", ", -1);
    for (char **name = names; *name; name++) {
        struct error err;
        const struct format *format = format_by_name(*name, &err);
        if (format_is_the_recording(format) ||
            (format->traits & FORMAT_HAS_TIMES && !profile_has_times(profile)))
            continue;
        int last = format->traits & FORMAT_HAS_VIEWS ? VIEW_CONTAINERS : VIEW_TOP;
        for (int view = last; view >= VIEW_TOP; view--) {
            analysis->view = view;
            fuzz_export(analysis, format);
        }
    }
    fuzz_export(analysis, &(struct format){.write = text_write_screen});
}
