#include "web/server/api.h"

#include <sys/mman.h>

#include "base/text.h"
#include "http/mhd.h"
#include "terminal/json_value.h"
#include "web/server/rendering.h"

enum {
    MAX_NAME_BYTES = 255
};

/* A request that waits for its task. */
struct errand {
    struct site *site;
    struct exchange *exchange;
    struct rendering rendering; /* for the child alone: its entries may be gone by the end */
    struct entry upload;
    const struct endpoint *host; /* whose history it lists */
    int output;
};

unsigned api_status_of(const struct error *err)
{
    switch (err->kind) {
    case ERROR_USAGE:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_MALFORMED:
    case ERROR_UNSUPPORTED:
    case ERROR_LIMIT:
        return MHD_HTTP_UNPROCESSABLE_CONTENT;
    case ERROR_CLOSED:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

static const char *parameter_or(const struct exchange *exchange, const char *name,
                                const char *otherwise)
{
    const char *value = exchange_parameter(exchange, name);
    return value ? value : otherwise;
}

static void reply_with_id(struct exchange *exchange, const struct entry *entry)
{
    exchange_reply_json(exchange, json_pack("{sI}", "id", (json_int_t)entry->id));
}

bool api_hosts(struct site *site, struct exchange *exchange, G_GNUC_UNUSED struct error *err)
{
    exchange_reply_json(exchange, json_pack("{so}", "hosts", hosts_describe(site->hosts)));
    return true;
}

bool api_refresh_hosts(struct site *site, struct exchange *exchange, struct error *err)
{
    hosts_refresh(site->hosts);
    return api_hosts(site, exchange, err);
}

static json_t *describe_formats(void)
{
    g_autofree char *list = format_names();
    g_auto(GStrv) names = g_strsplit(list, ", ", -1);
    json_t *formats = json_array();
    struct error cannot_fail;
    for (char **name = names; *name; name++) {
        const struct format *format = format_by_name(*name, &cannot_fail);
        json_array_append_new(formats, json_pack("{ss ss sb}", "name", *name, "extension",
                                                 format->extensions[0], "needs_times",
                                                 format_needs_times(format)));
    }
    return formats;
}

bool api_profiles(struct site *site, struct exchange *exchange, G_GNUC_UNUSED struct error *err)
{
    g_autofree char *folder = g_get_current_dir();
    exchange_reply_json(exchange,
                        json_pack("{so so so si}", "profiles", catalog_describe(site->catalog),
                                  "folder", json_text(folder), "formats", describe_formats(),
                                  "max_upload_bytes", API_MAX_UPLOAD_BYTES));
    return true;
}

bool api_record(struct site *site, struct exchange *exchange, struct error *err)
{
    OWNED_FD body = exchange_take_body(exchange);
    g_autofree char *text = g_malloc(API_MAX_ORDER_BYTES);
    ssize_t size = pread(body, text, API_MAX_ORDER_BYTES, 0);
    struct order *order =
        order_parse(text, (size_t)MAX(size, 0), site->endpoints, site->n_endpoints, err);
    const struct entry *entry = order ? catalog_record(site->catalog, order, err) : NULL;
    if (entry)
        reply_with_id(exchange, entry);
    return entry;
}

static struct entry *find_named(const struct site *site, const struct exchange *exchange,
                                struct error *err)
{
    return catalog_find(site->catalog, parameter_or(exchange, "id", ""), err);
}

bool api_stop(struct site *site, struct exchange *exchange, struct error *err)
{
    struct entry *entry = find_named(site, exchange, err);
    if (!entry)
        return false;
    catalog_stop(site->catalog, entry);
    return api_profiles(site, exchange, err);
}

bool api_close(struct site *site, struct exchange *exchange, struct error *err)
{
    struct entry *entry = find_named(site, exchange, err);
    return entry && catalog_remove(site->catalog, entry, err) && api_profiles(site, exchange, err);
}

static void errand_free(struct errand *errand)
{
    if (!errand)
        return;
    fd_close(&errand->output);
    fd_close(&errand->upload.fd);
    g_free(errand->upload.name);
    g_ptr_array_unref(errand->rendering.entries);
    g_free(errand);
}
DEFINE_OWNED(errand);

static struct errand *errand_new(struct site *site, struct exchange *exchange)
{
    struct errand *errand = g_new(struct errand, 1);
    *errand = (struct errand){.site = site,
                              .exchange = exchange,
                              .rendering = {.sources = site->sources, .entries = g_ptr_array_new()},
                              .upload.fd = -1,
                              .output = memfd_create("reply", MFD_CLOEXEC)};
    return errand;
}

/* Takes over the errand, which `end` must free. */
static bool errand_start(struct errand *errand, struct task_plan plan, struct error *err)
{
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(int));
    const GPtrArray *entries = errand->rendering.entries;
    for (guint i = 0; i < entries->len; i++)
        g_array_append_val(inputs, ((struct entry *)entries->pdata[i])->fd);
    plan.context = errand;
    plan.output = errand->output;
    plan.inputs = inputs;
    if (tasks_start(errand->site->tasks, plan, err))
        return true;
    errand_free(errand);
    return false;
}

static bool render(void *errand, struct error *err)
{
    return rendering_write_profile(&((struct errand *)errand)->rendering, err);
}

/* A download is never given its own type, so that no browser runs it as a page of this site. */
static void on_rendered(void *context, const struct error *failure)
{
    OWNED(errand) errand = context;
    if (failure)
        exchange_refuse(errand->exchange, api_status_of(failure), failure);
    else
        exchange_reply_file(errand->exchange,
                            errand->rendering.format ? "application/octet-stream"
                                                     : "application/json",
                            MOVE_FD(errand->output));
}

static bool list_history(void *context, struct error *err)
{
    const struct errand *errand = context;
    g_autofree char *since =
        g_strconcat("--since=", parameter_or(errand->exchange, "since", "1h"), NULL);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    char *const given[] = {"recall", "--list", "--json", since};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        g_ptr_array_add(words, given[i]);
    return task_run_command(command_recall, words, errand->host, 1, err);
}

/* A host with no flight recorder is an answer, and no fault of the request's. */
static void on_history_listed(void *context, const struct error *failure)
{
    OWNED(errand) errand = context;
    if (failure)
        exchange_reply_json(errand->exchange,
                            json_pack("{so}", "error", http_describe_error(failure)));
    else
        exchange_reply_file(errand->exchange, "application/json", MOVE_FD(errand->output));
}

bool api_history(struct site *site, struct exchange *exchange, struct error *err)
{
    uint64_t number;
    if (!text_to_number(parameter_or(exchange, "host", "0"), 0, site->n_endpoints - 1, &number))
        return error_set(err, ERROR_USAGE, 0, "hosts are numbered from 0, in the order of --host",
                         "there is no such host");
    struct errand *errand = errand_new(site, exchange);
    errand->host = &site->endpoints[number];
    return errand_start(errand, (struct task_plan){.run = list_history, .end = on_history_listed},
                        err);
}

static bool choose_format(struct errand *errand, struct error *err)
{
    const char *name = exchange_parameter(errand->exchange, "format");
    errand->rendering.format = name ? format_by_name(name, err) : NULL;
    return !name || errand->rendering.format;
}

static bool choose_entry(struct errand *errand, const char *id, struct error *err)
{
    struct entry *entry = catalog_find(errand->site->catalog, id, err);
    if (!entry)
        return false;
    g_ptr_array_add(errand->rendering.entries, entry);
    return entry_has_begun(entry) ||
           error_set(err, ERROR_NOT_FOUND, 0, NULL, "%s holds nothing", entry->name);
}

bool api_profile(struct site *site, struct exchange *exchange, struct error *err)
{
    OWNED(errand) errand = errand_new(site, exchange);
    return choose_format(errand, err) &&
           choose_entry(errand, parameter_or(exchange, "id", ""), err) &&
           errand_start(MOVE(errand), (struct task_plan){.run = render, .end = on_rendered}, err);
}

/* A profile that is given twice would seem to prove that runs do not differ. */
static bool choose_side(struct errand *errand, const char *side, struct error *err)
{
    GPtrArray *entries = errand->rendering.entries;
    guint first = entries->len;
    g_auto(GStrv) ids = g_strsplit(parameter_or(errand->exchange, side, ""), ",", -1);
    for (char **id = ids; *id; id++) {
        if (!choose_entry(errand, *id, err))
            return false;
        for (guint i = first; i + 1 < entries->len; i++)
            if (entries->pdata[i] == entries->pdata[entries->len - 1])
                return error_set(err, ERROR_USAGE, 0, NULL, "a profile is given twice as %s", side);
    }
    return *ids || error_set(err, ERROR_USAGE, 0, NULL, "no %s profile was chosen", side);
}

static bool compare(void *errand, struct error *err)
{
    return rendering_write_comparison(&((struct errand *)errand)->rendering, err);
}

bool api_compare(struct site *site, struct exchange *exchange, struct error *err)
{
    OWNED(errand) errand = errand_new(site, exchange);
    if (!choose_format(errand, err) || !choose_side(errand, "base", err))
        return false;
    errand->rendering.n_base = errand->rendering.entries->len;
    errand->rendering.work = exchange_parameter(exchange, "work");
    return choose_side(errand, "new", err) &&
           errand_start(MOVE(errand), (struct task_plan){.run = compare, .end = on_rendered}, err);
}

static bool try_upload(void *errand, struct error *err)
{
    return rendering_try(&((struct errand *)errand)->rendering, err);
}

static void on_upload_tried(void *context, const struct error *failure)
{
    OWNED(errand) errand = context;
    struct error err = failure ? *failure : (struct error){0};
    const struct entry *entry = failure
                                    ? NULL
                                    : catalog_add_upload(errand->site->catalog, errand->upload.name,
                                                         MOVE_FD(errand->upload.fd), &err);
    if (entry)
        reply_with_id(errand->exchange, entry);
    else
        exchange_refuse(errand->exchange, api_status_of(&err), &err);
}

/* The name is only a label. */
bool api_upload(struct site *site, struct exchange *exchange, struct error *err)
{
    OWNED(errand) errand = errand_new(site, exchange);
    errand->upload.name = g_strndup(parameter_or(exchange, "name", "upload"), MAX_NAME_BYTES);
    errand->upload.fd = exchange_take_body(exchange);
    g_ptr_array_add(errand->rendering.entries, &errand->upload);
    if (errand->upload.fd < 0)
        return error_set(err, ERROR_MALFORMED, 0, "choose a .pcprof, folded or pprof file",
                         "%s is empty", errand->upload.name);
    return errand_start(MOVE(errand), (struct task_plan){.run = try_upload, .end = on_upload_tried},
                        err);
}
