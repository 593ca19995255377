#include "analysis/runtime_advice.h"

#include <string.h>

#define NOTABLE_SHARE 0.05
#define BY_RESTART "restart it with "

static const struct runtime {
    const char *title;
    const char *files[2]; /* patterns */
    const char *cure;
} runtimes[] = {
    {".NET", {"libcoreclr.so"}, BY_RESTART "DOTNET_PerfMapEnabled=1"},
    {"Erlang", {"beam.smp"}, BY_RESTART "ERL_FLAGS='+JPperf true'"},
    {"Lua",
     {"luajit*", "libluajit*"},
     "a LuaJIT built with -DLUAJIT_USE_PERFTOOLS names its compiled traces"},
    {"PHP",
     {"php*", "libphp*"},
     BY_RESTART "opcache.jit=function and opcache.jit_debug=16, which name what it compiles"},
    {"Ruby", {"ruby", "libruby*"}, "on Ruby 3.3 or later, " BY_RESTART "--yjit --yjit-perf"},
    {"WebAssembly", {"wasmtime", "libwasmtime*"}, BY_RESTART "--profile=perfmap"},
};

static const struct runtime *runtime_in(const struct profile_module *module)
{
    const char *slash = module->kind == PCD__MODULE__KIND__FILE ? strrchr(module->path, '/') : NULL;
    for (size_t i = 0; slash && i < COUNT_OF(runtimes); i++)
        for (size_t j = 0; j < COUNT_OF(runtimes[i].files) && runtimes[i].files[j]; j++)
            if (g_pattern_match_simple(runtimes[i].files[j], slash + 1))
                return &runtimes[i];
    return NULL;
}

const char *runtime_advice_on_maps(const struct profile *profile)
{
    for (guint i = 0; i < profile->modules->len; i++) {
        const struct runtime *runtime = runtime_in(profile_module(profile, i));
        if (runtime)
            return runtime->cure;
    }
    return "have its runtime write /tmp/perf-PID.map or a jitdump";
}

void runtime_advice_warn(struct profile *profile, const struct function_table *functions,
                         double total)
{
    for (guint i = 0; i < profile->modules->len; i++)
        if (profile->imported_from || strcmp(profile_module(profile, i)->language, "jit") == 0)
            return;
    for (size_t i = 0; i < function_table_size(functions); i++) {
        const struct function *function = function_table_get(functions, i);
        if (!function_is_code(function) || function->total <= NOTABLE_SHARE * total)
            continue;
        const struct runtime *runtime = runtime_in(function->module);
        if (!runtime)
            continue;
        profile_warnf(profile, "runtime_frames", runtime->cure,
                      "%s functions are missing: pcd shows only this runtime's native code",
                      runtime->title);
    }
}
