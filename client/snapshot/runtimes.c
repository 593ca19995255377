#include "snapshot/runtimes.h"

#include <string.h>

/* Go and Rust are linked into the program, and so are seen only in a sample. */
static const struct sign {
    const char *runtime;
    const char *file; /* a pattern, like the next */
    const char *function;
} signs[] = {
    {"java", "libjvm.so", NULL},
    {"python", "libpython*", "_PyEval_EvalFrame*"},
    {"python", "python2*", NULL},
    {"python", "python3*", NULL},
    {"node", "node", "node::*"},
    {"node", "libnode.so*", NULL},
    {"dotnet", "libcoreclr.so", NULL},
    {"ruby", "libruby*", NULL},
    {"ruby", "ruby", NULL},
    {"php", "php*", NULL},
    {"php", "libphp*", NULL},
    {"erlang", "beam.smp", NULL},
    {"perl", "perl", NULL},
    {"perl", "libperl*", NULL},
    {"luajit", "libluajit*", NULL},
    {"go", NULL, "runtime.goexit*"},
    {"go", NULL, "runtime.mstart*"},
    {"rust", NULL, "std::rt::lang_start*"},
    {"rust", NULL, "core::ops::function::*"},
};

static void note(GPtrArray *found, const char *runtime, const char *pattern, const char *text)
{
    if (pattern && g_pattern_match_simple(pattern, text) &&
        !g_ptr_array_find_with_equal_func(found, runtime, g_str_equal, NULL))
        g_ptr_array_add(found, (char *)runtime);
}

void runtimes_note_file(GPtrArray *found, const char *base_name)
{
    g_autofree char *valid = g_utf8_make_valid(base_name, -1);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        note(found, signs[i].runtime, signs[i].file, valid);
}

void runtimes_note_function(GPtrArray *found, const struct function *function)
{
    const char *slash = strrchr(function->module->path, '/');
    runtimes_note_file(found, slash ? slash + 1 : "");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        note(found, signs[i].runtime, signs[i].function, function->name);
}
