#include "exporter/exposition.h"

#include "ipc/gauges.h"

/* A row with no help goes on with the family above it. A name that ends in _total is a counter's.
 */
static const struct metric {
    enum gauge gauge;
    const char *name;
    const char *labels;
    const char *help;
} metrics[] = {
    {GAUGE_RECORDINGS, "recordings", "",
     "Recordings that are running, the flight recorder's included."},
    {GAUGE_RECORDINGS_BEGUN, "recordings_started_total", "",
     "Recordings that were asked for and admitted."},
    {GAUGE_REQUESTS_FAILED, "requests_failed_total", "",
     "Requests that were refused or ended in an error."},
    {GAUGE_STACKS_COMPLETE, "samples_total", "{stack=\"complete\"}",
     "Samples kept, by how their user stacks ended."},
    {GAUGE_STACKS_CUT, "samples_total", "{stack=\"cut\"}", NULL},
    {GAUGE_STACKS_KERNEL_ONLY, "samples_total", "{stack=\"none\"}", NULL},
    {GAUGE_SAMPLES_LOST, "samples_lost_total", "{reason=\"ring_full\"}",
     "Samples that were not kept."},
    {GAUGE_SAMPLES_DROPPED, "samples_lost_total", "{reason=\"backed_up\"}", NULL},
    {GAUGE_SAMPLES_THINNED, "samples_lost_total", "{reason=\"rate_lowered\"}", NULL},
    {GAUGE_ADDRESSES_NAMED, "addresses_total", "{named=\"true\"}",
     "Sampled addresses, once in each segment, by whether a name was found."},
    {GAUGE_ADDRESSES_UNNAMED, "addresses_total", "{named=\"false\"}", NULL},
    {GAUGE_RECORDER_ON, "recorder_enabled", "",
     "Whether the config switches the flight recorder on."},
    {GAUGE_RECORDER_CONTAINERS, "recorder_containers", "",
     "Containers that the flight recorder is sampling."},
    {GAUGE_RECORDER_WRITTEN_UNIX_S, "recorder_last_write_timestamp_seconds", "",
     "When the flight recorder last saved anything."},
    {GAUGE_STORE_OLDEST_UNIX_S, "recorder_oldest_timestamp_seconds", "",
     "How far back the store reaches."},
    {GAUGE_STORE_BYTES, "recorder_store_bytes", "",
     "The size of the store's files, in whole blocks."},
    {GAUGE_STORE_FAULTS, "recorder_write_errors_total", "", "Writes to the store that failed."},
    {GAUGE_CLOCK_STEPS, "recorder_clock_steps_total", "",
     "Steps of the wall clock that the flight recorder saw."},
    {GAUGE_TRIGGERS_FIRED, "triggers_fired_total", "", "Times that a trigger fired."},
};

static void write_metric(GString *out, struct metric metric, double value)
{
    if (metric.help)
        g_string_append_printf(out, "# HELP pcd_%s %s\n# TYPE pcd_%s %s\n", metric.name,
                               metric.help, metric.name,
                               g_str_has_suffix(metric.name, "_total") ? "counter" : "gauge");
    g_string_append_printf(out, "pcd_%s%s %.15g\n", metric.name, metric.labels, value);
}

char *exposition_write(const Ipc__Footprint *footprint)
{
    GString *out = g_string_new(NULL);
    const struct {
        const char *name;
        const char *labels;
        const char *help;
        double value;
    } own[] = {
        {"build_info", "{version=\"" PCD_VERSION "\"}", "The version of pcd.", 1},
        {"cpu_seconds_total", "", "CPU time of all pcd's processes, past and present.",
         footprint->cpu_s},
        {"memory_bytes", "", "The proportional set size of all pcd's processes.",
         (double)footprint->memory_bytes},
        {"processes", "", "How many processes pcd has.", footprint->n_processes},
    };
    for (size_t i = 0; i < COUNT_OF(own); i++)
        write_metric(out, (struct metric){N_GAUGES, own[i].name, own[i].labels, own[i].help},
                     own[i].value);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        write_metric(out, metrics[i], (double)gauge_get(metrics[i].gauge));
    return g_string_free(out, false);
}
