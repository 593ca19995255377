#include "broker/events/pmu.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "broker/events/generic_events.h"
#include "broker/events/nearest.h"
#include "broker/perf.h"

#define TERM_HINT "write terms as in cpu/event=0x3c,umask=0x1/"

static const char *const config_words[] = {"config", "config1", "config2"};

int pmu_open_devices(void)
{
    return open("/sys/bus/event_source/devices", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool is_file_name(const char *text)
{
    return g_ascii_isalnum(*text) &&
           !text[strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.")];
}

/* `folder` ends in a slash, or is empty. */
static char *read_fact(int devices, const char *pmu, const char *folder, const char *name)
{
    g_autofree char *path = g_strconcat(pmu, "/", folder, name, NULL);
    char *text = is_file_name(pmu) && is_file_name(name) ? io_read_text_at(devices, path) : NULL;
    return text ? g_strstrip(text) : NULL;
}

static bool has_fact(int devices, const char *pmu, const char *folder, const char *name)
{
    g_autofree char *text = read_fact(devices, pmu, folder, name);
    return text;
}

static bool is_core(int devices, const char *pmu)
{
    return has_fact(devices, pmu, "", "type") &&
           (g_str_equal(pmu, "cpu") || has_fact(devices, pmu, "", "cpus"));
}

static void clear_core(void *element)
{
    struct core_pmu *core = element;
    if (core->cpus)
        g_array_unref(core->cpus);
}

GArray *pmu_cores(int devices)
{
    GArray *cores = g_array_new(false, false, sizeof(struct core_pmu));
    g_array_set_clear_func(cores, clear_core);
    g_autoptr(GPtrArray) names = io_list_at(devices, ".");
    for (guint i = 0; i < names->len; i++) {
        if (!is_core(devices, names->pdata[i]))
            continue;
        g_autofree char *type = read_fact(devices, names->pdata[i], "", "type");
        g_autofree char *cpus = read_fact(devices, names->pdata[i], "", "cpus");
        struct core_pmu core = {.type = (uint32_t)strtoul(type, NULL, 10),
                                .cpus = cpus ? perf_parse_cpus(cpus) : NULL};
        g_strlcpy(core.name, names->pdata[i], sizeof core.name);
        g_array_append_val(cores, core);
    }
    return cores;
}

/* `format` says which bits take the value, low ones first, as in "config:0-7,32-35". */
static bool place(const char *format, uint64_t value, struct event_spec *spec)
{
    g_auto(GStrv) parts = g_strsplit(format, ":", 2);
    for (size_t word = 0; parts[0] && parts[1] && word < COUNT_OF(config_words); word++) {
        if (!g_str_equal(parts[0], config_words[word]))
            continue;
        g_autoptr(GArray) bits = perf_parse_cpus(parts[1]); /* the same notation */
        for (guint i = 0; i < bits->len; i++, value >>= 1) {
            uint64_t bit = UINT64_C(1) << (g_array_index(bits, int, i) & 63);
            spec->config[word] = value & 1 ? spec->config[word] | bit : spec->config[word] & ~bit;
        }
        return !value;
    }
    return false;
}

static bool unknown_term(int devices, const char *pmu, const char *key, struct error *err)
{
    g_autofree char *format = g_strconcat(pmu, "/format", NULL);
    g_autofree char *events = g_strconcat(pmu, "/events", NULL);
    g_autoptr(GPtrArray) names = io_list_at(devices, format);
    g_ptr_array_extend_and_steal(names, io_list_at(devices, events));
    error_set(err, ERROR_USAGE, 0, NULL, "the PMU %s has no event or field \"%s\"", pmu, key);
    error_hint(err, "format and events in /sys/bus/event_source/devices/%s list them", pmu);
    return nearest_suggest(key, names, err);
}

static bool parse_number(const char *text, uint64_t *value)
{
    bool is_hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    return g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, 0, UINT64_MAX,
                                      value, NULL);
}

static bool set_field(int devices, const char *pmu, const char *term, struct event_spec *spec,
                      struct error *err)
{
    g_autofree char *key = g_strstrip(g_strndup(term, strcspn(term, "=")));
    g_autofree char *text = g_strstrip(g_strdup(strchr(term, '=') ? strchr(term, '=') + 1 : "1"));
    if (g_str_equal(key, "name")) {
        g_strlcpy(spec->label, text, sizeof spec->label);
        return true;
    }
    g_autofree char *format = read_fact(devices, pmu, "format/", key);
    for (size_t word = 0; word < COUNT_OF(config_words) && !format; word++)
        if (g_str_equal(key, config_words[word]))
            format = g_strconcat(key, ":0-63", NULL);
    if (!format)
        return unknown_term(devices, pmu, key, err);
    uint64_t value;
    if (!parse_number(text, &value))
        return error_set(err, ERROR_USAGE, 0, TERM_HINT, "%s=%s is not a number", key, text);
    return place(format, value, spec) ||
           error_set(err, ERROR_USAGE, 0, TERM_HINT, "%s does not fit in %s, which is %s", text,
                     key, format);
}

static bool set_published(int devices, const char *pmu, const char *name, struct event_spec *spec,
                          struct error *err)
{
    g_autofree char *terms = read_fact(devices, pmu, "events/", name);
    g_auto(GStrv) fields = g_strsplit(terms, ",", -1);
    for (char **field = fields; *field; field++)
        if (!set_field(devices, pmu, *field, spec, err))
            return false;
    g_autofree char *scale_name = g_strconcat(name, ".scale", NULL);
    g_autofree char *scale = read_fact(devices, pmu, "events/", scale_name);
    uint64_t whole; /* only PMUs that no task can use have fractions */
    if (scale && parse_number(scale, &whole))
        spec->multiplier = (unsigned)whole;
    return true;
}

bool pmu_has_event(int devices, const char *pmu, const char *name)
{
    return has_fact(devices, pmu, "events/", name);
}

/* As in cpu_atom/cycles/: the kernel takes the PMU in the upper half of the config. */
static bool set_generic(const char *name, struct event_spec *spec)
{
    struct event_spec generic = {0};
    if (!spec->is_hardware || !generic_events_find(name, &generic) || !generic.is_hardware)
        return false;
    uint64_t pmu = spec->type == PERF_TYPE_RAW ? 0 : spec->type;
    spec->config[0] = generic.config[0] | pmu << PERF_PMU_TYPE_SHIFT;
    spec->type = generic.type;
    return true;
}

static bool unknown_pmu(int devices, const char *pmu, struct event_spec *spec, struct error *err)
{
    static const char *const cores[] = {"cpu", "cpu_atom", "cpu_core", "cpu_lowpower", NULL};
    spec->is_absent = spec->is_hardware =
        g_strv_contains(cores, pmu) || g_str_has_prefix(pmu, "armv");
    if (spec->is_absent)
        return true;
    g_autoptr(GPtrArray) names = io_list_at(devices, ".");
    error_set(err, ERROR_USAGE, 0, "/sys/bus/event_source/devices lists them",
              "this machine has no PMU named \"%s\"", pmu);
    return nearest_suggest(pmu, names, err);
}

bool pmu_parse(int devices, const char *pmu, const char *terms, struct event_spec *spec,
               struct error *err)
{
    /* Their configs are addresses in the broker, and what they count they first patch in. */
    static const char *const probes[] = {"breakpoint", "kprobe", "uprobe", NULL};
    if (g_strv_contains(probes, pmu))
        return error_set(err, ERROR_USAGE, 0, "use a tracepoint", "pcd sets no %ss", pmu);
    g_autofree char *type = read_fact(devices, pmu, "", "type");
    if (!type)
        return unknown_pmu(devices, pmu, spec, err);
    spec->type = (uint32_t)strtoul(type, NULL, 10);
    spec->is_hardware = is_core(devices, pmu);

    g_auto(GStrv) list = g_strsplit(terms, ",", -1);
    for (char **term = list; *term; term++) {
        g_strstrip(*term);
        bool ok = pmu_has_event(devices, pmu, *term)
                      ? set_published(devices, pmu, *term, spec, err)
                      : set_generic(*term, spec) || set_field(devices, pmu, *term, spec, err);
        if (!ok)
            return false;
    }
    return *list || error_set(err, ERROR_USAGE, 0, TERM_HINT, "%s// names no event", pmu);
}

bool pmu_find_event(int devices, const char *name, struct event_spec *spec)
{
    g_autoptr(GPtrArray) pmus = io_list_at(devices, ".");
    for (guint i = pmus->len; i-- > 0;) /* so that cpu_core comes before cpu_atom */
        if (pmu_has_event(devices, pmus->pdata[i], name))
            return pmu_parse(devices, pmus->pdata[i], name, spec, &(struct error){0});
    return false;
}

void pmu_list_events(int devices, GPtrArray *names)
{
    g_autoptr(GPtrArray) pmus = io_list_at(devices, ".");
    for (guint i = 0; i < pmus->len; i++) {
        g_autofree char *folder = g_strconcat(pmus->pdata[i], "/events", NULL);
        g_autoptr(GPtrArray) files = io_list_at(devices, folder);
        for (guint j = 0; j < files->len; j++)
            if (!strchr(files->pdata[j], '.')) /* such as NAME.scale */
                g_ptr_array_add(names, g_strdup(files->pdata[j]));
    }
}

uint64_t pmu_capability(int devices, const char *pmu, const char *name)
{
    g_autofree char *text = read_fact(devices, pmu, "caps/", name);
    uint64_t value;
    return text && parse_number(text, &value) ? value : 0;
}
