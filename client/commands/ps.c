/* ps.c: `pcctl ps`, which lists the containers that can be profiled. */
#include <string.h>

#include "commands/command.h"
#include "engine/engine_json.h"
#include "export/output.h"
#include "terminal/json_value.h"
#include "terminal/table.h"
#include "transport/fleet.h"

enum {
    MAX_CELL_WIDTH = 200,
};

static int by_name(const void *left, const void *right)
{
    return strcmp((*(Pcd__Container *const *)left)->name, (*(Pcd__Container *const *)right)->name);
}

struct listing {
    GPtrArray *containers;
    GArray *failures; /* of struct error */
};

static bool on_frame(void *context, G_GNUC_UNUSED size_t host, Pcd__Frame *frame,
                     G_GNUC_UNUSED struct frame raw, G_GNUC_UNUSED struct error *err)
{
    if (frame->body_case == PCD__FRAME__BODY_CONTAINER)
        g_ptr_array_add(((struct listing *)context)->containers, MOVE(frame->container));
    return true;
}

static void on_failure(void *context, G_GNUC_UNUSED size_t host, const struct error *err)
{
    g_array_append_vals(((struct listing *)context)->failures, err, 1);
}

static void fetch(const struct command_line *line, struct listing *listing)
{
    OWNED(fleet) fleet = fleet_connect(line->endpoints, line->n_endpoints,
                                       (struct fleet_callbacks){on_frame, on_failure, listing});
    Pcd__ListRequest list = PCD__LIST_REQUEST__INIT;
    fleet_ask(fleet, &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_LIST,
                                                  list, &list));
    g_ptr_array_sort(listing->containers, by_name);
}

static void write_table(const GPtrArray *containers, bool with_hosts, GString *out)
{
    OWNED(table) table = table_new(with_hosts ? "llllrl" : "llllr", MAX_CELL_WIDTH);
    table_add_row(table, (const char *[]){"NAME", "ID", "IMAGE", "STATE", "PID", "HOST"});
    for (guint i = 0; i < containers->len; i++) {
        const Pcd__Container *c = containers->pdata[i];
        g_autofree char *id = g_strndup(c->id, SHORT_ID_LENGTH);
        g_autofree char *pid = g_strdup_printf("%u", c->pid);
        table_add_row(
            table, (const char *[]){c->name, id, c->image, c->state, c->pid ? pid : "-", c->host});
    }
    table_write(table, out);
}

/* An older pcd sends only the label. */
static json_t *pod_fact(const char *field, const json_t *labels, const char *key)
{
    const char *label = json_string_value(json_object_get(labels, key));
    return json_text_or_null(*field || !label ? field : label);
}

static json_t *describe(const Pcd__Container *c)
{
    json_t *labels = json_object();
    for (size_t i = 0; i < c->n_labels; i++)
        json_object_set_new(labels, c->labels[i]->key, json_string(c->labels[i]->value));
    return json_pack("{so so so so so so so so so so}", "host", json_text_or_null(c->host), "id",
                     json_text_or_null(c->id), "name", json_text_or_null(c->name), "image",
                     json_text_or_null(c->image), "image_id", json_text_or_null(c->image_id),
                     "state", json_text_or_null(c->state), "pid", json_id_or_null(c->pid), "pod",
                     pod_fact(c->pod, labels, "io.kubernetes.pod.name"), "namespace",
                     pod_fact(c->pod_namespace, labels, "io.kubernetes.pod.namespace"), "labels",
                     labels);
}

static void write_json(const struct listing *listing, GString *out)
{
    json_t *containers = json_array();
    for (guint i = 0; i < listing->containers->len; i++)
        json_array_append_new(containers, describe(listing->containers->pdata[i]));
    json_t *warnings = json_array();
    for (guint i = 0; i < listing->failures->len; i++) {
        const struct error *failure = &g_array_index(listing->failures, struct error, i);
        json_array_append_new(warnings, json_pack("{ss so so}", "code", "fault", "message",
                                                  json_text_or_null(failure->cause), "hint",
                                                  json_text_or_null(failure->hint)));
    }
    json_append(json_pack("{si so so}", "format_version", JSON_FORMAT_VERSION, "containers",
                          containers, "warnings", warnings),
                JSON_INDENT(2), out);
}

static int list(const struct command_line *line, bool as_json, struct error *err)
{
    g_autoptr(GPtrArray) containers = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GArray) failures = g_array_new(false, false, sizeof(struct error));
    struct listing listing = {containers, failures};
    fetch(line, &listing);
    fleet_pass_on_failures(failures, err);
    if (failures->len == line->n_endpoints)
        return exit_status_of(err);

    g_autoptr(GString) out = g_string_new(NULL);
    if (as_json)
        write_json(&listing, out);
    else
        write_table(containers, line->n_endpoints > 1, out);
    if (!output_print(out, err))
        return EXIT_FAILED;
    return failures->len ? EXIT_CUT_SHORT : EXIT_DONE;
}

int command_ps(struct command_line *line, struct error *err)
{
    bool as_json = false;
    const struct flag_group groups[] = {{"Output", json_flags, &as_json}, {0}};
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    if (line->operands[0]) {
        error_set(err, ERROR_USAGE, 0, "`pcctl ps` lists every running container",
                  "unexpected argument \"%s\"", line->operands[0]);
        return EXIT_USAGE;
    }
    return line->wants_help ? EXIT_DONE : list(line, as_json, err);
}
