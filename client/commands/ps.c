/* ps.c: `pcctl ps`, which lists the containers that can be profiled. */
#include <errno.h>
#include <string.h>

#include "base/io.h"
#include "commands/command.h"
#include "export/json_value.h"
#include "terminal/table.h"
#include "transport/link.h"

enum {
    MAX_CELL_WIDTH = 200,
    SHORT_ID_LENGTH = 12,
};

static bool set_json(void *as_json, G_GNUC_UNUSED const struct flag *flag,
                     G_GNUC_UNUSED const char *value, G_GNUC_UNUSED struct error *err)
{
    *(bool *)as_json = true;
    return true;
}

static const struct flag flags[] = {
    {"json", 0, NULL, "write JSON, with labels", set_json, 0},
    {0},
};

static int by_name(const void *left, const void *right)
{
    return strcmp((*(Pcd__Container *const *)left)->name, (*(Pcd__Container *const *)right)->name);
}

static GPtrArray *fetch(const char *host, struct error *err)
{
    Pcd__ListRequest list = PCD__LIST_REQUEST__INIT;
    Pcd__ClientFrame request =
        WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_LIST, list, &list);
    OWNED(link) link = link_open(host, &request, err);
    g_autoptr(GPtrArray) containers = g_ptr_array_new_with_free_func(message_free);
    for (bool has_ended = false; !has_ended;) {
        OWNED_MESSAGE(Pcd__Frame) frame = NULL;
        struct frame raw;
        if (!link || link_next(link, -1, &frame, &raw, err) != LINK_FRAME)
            return NULL;
        if (frame->body_case == PCD__FRAME__BODY_CONTAINER)
            g_ptr_array_add(containers, MOVE(frame->container));
        has_ended = frame->body_case == PCD__FRAME__BODY_END;
    }
    g_ptr_array_sort(containers, by_name);
    return MOVE(containers);
}

static void write_table(const GPtrArray *containers, GString *out)
{
    OWNED(table) table = table_new("llllr", MAX_CELL_WIDTH);
    table_add_row(table, (const char *[]){"NAME", "ID", "IMAGE", "STATE", "PID"});
    for (guint i = 0; i < containers->len; i++) {
        const Pcd__Container *c = containers->pdata[i];
        g_autofree char *id = g_strndup(c->id, SHORT_ID_LENGTH);
        g_autofree char *pid = g_strdup_printf("%u", c->pid);
        table_add_row(table, (const char *[]){c->name, id, c->image, c->state, pid});
    }
    table_write(table, out);
}

static json_t *describe(const Pcd__Container *c)
{
    json_t *labels = json_object();
    for (size_t i = 0; i < c->n_labels; i++)
        json_object_set_new(labels, c->labels[i]->key, json_string(c->labels[i]->value));
    return json_pack("{so so so so so so so sO? sO? so}", "host", json_text_or_null(c->host), "id",
                     json_text_or_null(c->id), "name", json_text_or_null(c->name), "image",
                     json_text_or_null(c->image), "image_id", json_text_or_null(c->image_id),
                     "state", json_text_or_null(c->state), "pid", json_id_or_null(c->pid), "pod",
                     json_object_get(labels, "io.kubernetes.pod.name"), "namespace",
                     json_object_get(labels, "io.kubernetes.pod.namespace"), "labels", labels);
}

static void write_json(const GPtrArray *containers, GString *out)
{
    json_t *list = json_array();
    for (guint i = 0; i < containers->len; i++)
        json_array_append_new(list, describe(containers->pdata[i]));
    json_append(json_pack("{si so s[]}", "format_version", JSON_FORMAT_VERSION, "containers", list,
                          "warnings"),
                JSON_INDENT(2), out);
}

static bool list(const struct command_line *line, bool as_json, struct error *err)
{
    if (line->operands[0])
        return error_set(err, ERROR_USAGE, 0, "`pcctl ps` lists every running container",
                         "unexpected argument \"%s\"", line->operands[0]);
    g_autoptr(GPtrArray) containers = fetch(line->host, err);
    if (!containers)
        return false;
    g_autoptr(GString) out = g_string_new(NULL);
    (as_json ? write_json : write_table)(containers, out);
    return io_write_all(STDOUT_FILENO, out->str, out->len) || errno == EPIPE ||
           error_set(err, ERROR_FAILED, errno, NULL, "cannot write to standard output");
}

enum exit_status command_ps(struct command_line *line, struct error *err)
{
    bool as_json = false;
    const struct flag_group groups[] = {{"Output", flags, &as_json}, {0}};
    if (options_parse(line, groups, err) && (line->wants_help || list(line, as_json, err)))
        return EXIT_DONE;
    return exit_status_of(err);
}
