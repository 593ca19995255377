/* findings_json.c: a snapshot for programs. docs/counting.md describes the keys. */
#include <math.h>

#include "base/clock.h"
#include "export/json_parts.h"
#include "snapshot/findings.h"

static json_t *whole_or_null(double number)
{
    return number >= 0 && number < 0x1p63 ? json_integer(llround(number)) : json_null();
}

static json_t *cpu_of(const struct findings *f)
{
    json_t *cpu = json_parts_cpu(f->target);
    json_object_update_new(cpu, json_pack("{so so so so so}", "used", json_real_or_null(f->used),
                                          "user", json_real_or_null(f->user / f->used), "kernel",
                                          json_real_or_null(f->kernel / f->used), "runqueue",
                                          json_real_or_null(f->runqueue), "allowed",
                                          json_id_or_null(f->vitals->cpus)));
    return cpu;
}

static json_t *functions_of(const struct findings *f)
{
    json_t *list = json_array();
    for (guint i = 0; i < f->functions->len; i++) {
        const struct hot_function *hot = &g_array_index(f->functions, struct hot_function, i);
        json_array_append_new(list, json_pack("{ss ss so so}", "name", hot->function->name,
                                              "module", hot->function->module->path, "self",
                                              whole_or_null(hot->self), "total",
                                              whole_or_null(hot->total)));
    }
    return list;
}

static json_t *runtimes_of(const struct findings *f)
{
    json_t *list = json_array();
    for (guint i = 0; i < f->runtimes->len; i++)
        json_array_append_new(list, json_string(f->runtimes->pdata[i]));
    return list;
}

static json_t *describe(const struct findings *f, const struct profile *profile)
{
    const Pcd__Vitals *v = f->vitals;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"host", json_string(f->target->host)},
        {"id", json_text_or_null(f->target->container.id)},
        {"name", json_string(f->target->name)},
        {"cpu", cpu_of(f)},
        {"processes", json_integer(v->processes)},
        {"threads", json_integer(v->threads)},
        {"waiting",
         json_pack("{so so so}", "cpu", json_real_or_null(f->runqueue), "lock",
                   json_real_or_null(v->lock_threads), "disk", json_real_or_null(v->disk_threads))},
        {"context_switches", whole_or_null(f->switches)},
        {"memory", json_pack("{so so}", "bytes", whole_or_null(v->memory_bytes), "limit_bytes",
                             whole_or_null(v->memory_limit_bytes))},
        {"faults", json_pack("{so so}", "minor", whole_or_null(f->minor_faults), "major",
                             whole_or_null(f->major_faults))},
        {"io", json_pack("{so so}", "read_bytes", whole_or_null(v->read_bytes), "write_bytes",
                         whole_or_null(v->write_bytes))},
        {"pressure",
         json_pack("{so so so}", "cpu", json_real_or_null(f->pressure[0]), "memory",
                   json_real_or_null(f->pressure[1]), "io", json_real_or_null(f->pressure[2]))},
        {"ipc", json_real_or_null(f->ipc)},
        {"runtimes", runtimes_of(f)},
        {"samples", whole_or_null(f->n_samples)},
        {"functions", functions_of(f)},
        {"end", json_parts_end(profile, f->target, f->target->has_ended)},
        {"verdict", json_pack("{ss ss so}", "code", f->verdict.code, "message", f->verdict.message,
                              "next", json_text(f->verdict.next))},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(object, members[i].key, members[i].value);
    return object;
}

void findings_write_json(const GPtrArray *all, const struct profile *profile, GString *out)
{
    json_t *containers = json_array();
    for (guint i = 0; i < all->len; i++)
        json_array_append_new(containers, describe(all->pdata[i], profile));
    json_append(json_pack("{si sf so so}", "format_version", JSON_FORMAT_VERSION, "duration_s",
                          clock_seconds(profile->duration_ns), "containers", containers, "warnings",
                          json_parts_warnings(profile)),
                JSON_INDENT(2), out);
}
