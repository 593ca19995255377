#include "worker/warnings.h"

#include <string.h>

#include "symbols/kernel_symbols.h"

static const unsigned most_told[N_WARNING_SOURCES] = {
    [WARNING_OF_RINGS] = 1,
    [WARNING_OF_NAMER] = 64,
    [WARNING_OF_RUNTIME] = 32,
    [WARNING_OF_MODE] = 32,
};

struct warnings {
    struct outlet *outlet;
    GHashTable *told[N_WARNING_SOURCES]; /* the messages */
};

struct warnings *warnings_new(struct outlet *outlet)
{
    struct warnings *warnings = g_new(struct warnings, 1);
    warnings->outlet = outlet;
    for (size_t i = 0; i < N_WARNING_SOURCES; i++)
        warnings->told[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return warnings;
}

void warnings_free(struct warnings *warnings)
{
    for (size_t i = 0; warnings && i < N_WARNING_SOURCES; i++)
        g_hash_table_unref(warnings->told[i]);
    g_free(warnings);
}

void warnings_put(struct warnings *warnings, const char *code, const char *message,
                  const char *hint)
{
    OWNED_MESSAGE(Pcd__Warning) warning = wire_warning_new(code, hint, "%s", message);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_WARNING, warning, warning);
    outlet_put(warnings->outlet, &frame);
}

void warnings_put_once(struct warnings *warnings, enum warning_source source, const char *code,
                       const char *message, const char *hint)
{
    GHashTable *told = warnings->told[source];
    if (g_hash_table_size(told) < most_told[source] && g_hash_table_add(told, g_strdup(message)))
        warnings_put(warnings, code, message, hint);
}

void warnings_put_naming_problem(struct warnings *warnings, const struct module *module,
                                 const char *problem)
{
    g_autofree char *message = g_strdup_printf("%s has no names: %s", module->path, problem);
    if (module->kind == PCD__MODULE__KIND__KERNEL)
        warnings_put(warnings, "kernel_symbols", message,
                     strcmp(problem, KERNEL_SYMBOLS_HIDDEN)
                         ? ""
                         : "grant pcd CAP_SYSLOG, and set kernel.kptr_restrict below 2");
    else
        warnings_put(warnings, "unreadable_file", message, "");
}

void warnings_put_naming_flaw(struct warnings *warnings, const struct module *module,
                              const char *flaw)
{
    g_autofree char *message =
        g_strdup_printf("%s may lack names or lines: %s", module->path, flaw);
    warnings_put_once(warnings, WARNING_OF_NAMER, "debug_data", message, "");
}
