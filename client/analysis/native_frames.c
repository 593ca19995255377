#include "analysis/native_frames.h"

#include "base/pair_map.h"

/* So are V8's builtins, which have no file, and the stubs of both it and HotSpot. */
static bool is_native(const struct profile *profile, const struct profile_location *location)
{
    const char *language = profile_module(profile, location->module)->language;
    const struct profile_line *line =
        location->n_lines ? profile_line(profile, location->first_line) : NULL;
    return !*language || (line && !*line->file &&
                          (g_str_equal(language, "javascript") ||
                           (g_str_equal(language, "java") && *line->function == '[')));
}

bool native_frames_hide(struct profile *profile, struct error *err)
{
    guint n_stacks = profile->stacks->len;
    g_autofree uint32_t *bare = g_new0(uint32_t, n_stacks); /* by stack; 0 if nothing is left */
    OWNED_PAIR_MAP added = {0};
    for (guint i = 1; i < n_stacks; i++) {
        struct profile_stack stack = *profile_stack(profile, i);
        bare[i] = stack.parent = bare[stack.parent];
        if (is_native(profile, profile_location(profile, stack.location)))
            continue;
        if (!(bare[i] = pair_map_get(&added, stack.parent, stack.location))) {
            bare[i] = profile->stacks->len;
            pair_map_put(&added, stack.parent, stack.location, bare[i]);
            stack.depth = profile_stack(profile, stack.parent)->depth + 1;
            g_array_append_val(profile->stacks, stack);
        }
    }
    for (size_t i = 0; i < profile_n_series(profile); i++) {
        const GArray *samples = profile_series(profile, i).samples;
        for (guint j = 0; j < samples->len; j++) {
            struct profile_sample *sample = &g_array_index(samples, struct profile_sample, j);
            sample->stack = bare[sample->stack] ? bare[sample->stack] : sample->stack;
        }
    }
    return added.count ||
           error_set(err, ERROR_NOT_FOUND, 0,
                     "leave it out; it is for a .pcprof of Python, Java, JavaScript or JIT code",
                     "--hide-native finds no frames of a language runtime to show instead");
}
