#include "analysis/digest/event_loops.h"

static const struct {
    const char *function_suffix;
    const char *module_part;
    const char *message;
} loops[] = {
    {"uv_run", "",
     "an event loop (libuv, as in Node.js) hides what its tasks wait for: all of that shows as one "
     "[poll]"},
    {"_run_once", "/asyncio/",
     "an event loop (asyncio) hides what its tasks wait for: all of that shows as one [poll]"},
};

void event_loops_warn(struct profile *profile, const struct function_table *functions)
{
    for (size_t i = 0; i < function_table_size(functions); i++) {
        const struct function *function = function_table_get(functions, i);
        for (size_t j = 0; function_is_code(function) && j < COUNT_OF(loops); j++)
            if (g_str_has_suffix(function->name, loops[j].function_suffix) &&
                strstr(function->module->path, loops[j].module_part))
                profile_warn(
                    profile, "event_loop", loops[j].message,
                    "what keeps the loop itself busy or blocked still shows; for the tasks, "
                    "profile the service that they call");
    }
}
