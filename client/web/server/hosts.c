#include "web/server/hosts.h"

#include <sys/mman.h>

#include "terminal/json_value.h"
#include "web/server/http.h"

struct host {
    const struct endpoint *endpoint;
    int output; /* of the task that is asking it, or -1 */
    json_t *listing;
    struct error failure;
};

struct hosts {
    struct tasks *tasks;
    size_t n_hosts;
    struct host each[];
};

struct hosts *hosts_new(const struct endpoint *endpoints, size_t n_hosts, struct tasks *tasks)
{
    struct hosts *hosts = g_malloc0(sizeof *hosts + n_hosts * sizeof *hosts->each);
    hosts->tasks = tasks;
    hosts->n_hosts = n_hosts;
    for (size_t i = 0; i < n_hosts; i++)
        hosts->each[i] = (struct host){&endpoints[i], .output = -1};
    return hosts;
}

void hosts_free(struct hosts *hosts)
{
    for (size_t i = 0; hosts && i < hosts->n_hosts; i++)
        json_decref(hosts->each[i].listing);
    g_free(hosts);
}

static bool list(void *host, struct error *err)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_ptr_array_add(words, "ps");
    g_ptr_array_add(words, "--json");
    return task_run_command(command_ps, words, ((struct host *)host)->endpoint, 1, err);
}

static void on_listed(void *context, const struct error *failure)
{
    struct host *host = context;
    OWNED_FD output = MOVE_FD(host->output);
    json_decref(MOVE(host->listing));
    host->failure = failure ? *failure : (struct error){0};
    g_autoptr(GMappedFile) text = failure ? NULL : g_mapped_file_new_from_fd(output, false, NULL);
    if (text)
        host->listing =
            json_loadb(g_mapped_file_get_contents(text), g_mapped_file_get_length(text), 0, NULL);
}

void hosts_refresh(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->n_hosts; i++) {
        struct host *host = &hosts->each[i];
        if (host->output >= 0)
            continue;
        host->output = memfd_create("containers", MFD_CLOEXEC);
        struct task_plan plan = {list, on_listed, host, .output = host->output};
        if (!tasks_start(hosts->tasks, plan, &host->failure))
            fd_close(&host->output);
    }
}

json_t *hosts_describe(const struct hosts *hosts)
{
    json_t *described = json_array();
    for (size_t i = 0; i < hosts->n_hosts; i++) {
        const struct host *host = &hosts->each[i];
        json_t *containers = json_object_get(host->listing, "containers");
        json_array_append_new(
            described, json_pack("{so sb so so}", "url", json_text_or_null(host->endpoint->url),
                                 "is_listing", host->output >= 0, "containers",
                                 containers ? json_incref(containers) : json_array(), "error",
                                 http_describe_error(&host->failure)));
    }
    return described;
}
