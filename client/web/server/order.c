#include "web/server/order.h"

#include <jansson.h>
#include <string.h>

enum {
    MAX_STEM_BYTES = 100
};

void order_free(struct order *order)
{
    if (!order)
        return;
    g_ptr_array_unref(order->words);
    g_array_unref(order->endpoints);
    g_free(order->stem);
    g_free(order);
}

static bool choose_hosts(struct order *order, const json_t *numbers,
                         const struct endpoint *endpoints, size_t n_endpoints, struct error *err)
{
    bool is_chosen[MAX_HOSTS] = {0};
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        const json_t *number = json_array_get(numbers, i);
        uint64_t host = json_is_integer(number) ? (uint64_t)json_integer_value(number) : UINT64_MAX;
        if (host >= n_endpoints)
            return error_set(err, ERROR_USAGE, 0,
                             "hosts are numbered from 0, in the order of --host",
                             "there is no such host");
        if (!is_chosen[host])
            g_array_append_vals(order->endpoints, &endpoints[host], 1);
        is_chosen[host] = true;
    }
    return order->endpoints->len || error_set(err, ERROR_USAGE, 0, NULL, "no host was chosen");
}

static char *stem_of(const char *name)
{
    name += strspn(name, ".-");
    return g_strcanon(g_strndup(*name ? name : "profile", MAX_STEM_BYTES),
                      G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-", '_');
}

static bool choose_containers(struct order *order, const json_t *names, struct error *err)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name || !*name)
            return error_set(err, ERROR_USAGE, 0, NULL, "a container has no name");
        g_ptr_array_add(order->words, g_strconcat("--container=", name, NULL));
        if (!order->stem)
            order->stem = stem_of(json_array_size(names) == 1 ? name : "");
    }
    return order->stem || error_set(err, ERROR_USAGE, 0, NULL, "no container was chosen");
}

static void add_setting(struct order *order, const char *flag, const char *value)
{
    if (*value)
        g_ptr_array_add(order->words, g_strconcat(flag, value, NULL));
}

struct order *order_parse(const char *text, size_t size, const struct endpoint *endpoints,
                          size_t n_endpoints, struct error *err)
{
    json_t *hosts;
    json_t *containers;
    const char *duration = "10s";
    const char *frequency = "";
    const char *event = "";
    const char *mode = "";
    const char *function = "";
    const char *note = "";
    const char *since = "";
    const char *until = "";
    int keeps_code = true;
    json_error_t problem;
    json_auto_t *document = json_loadb(size ? text : "", size, JSON_REJECT_DUPLICATES, &problem);
    if (!document ||
        json_unpack_ex(document, &problem, JSON_STRICT,
                       "{so so s?s s?s s?s s?s s?s s?s s?s s?s s?b}", "hosts", &hosts, "containers",
                       &containers, "duration", &duration, "frequency", &frequency, "event", &event,
                       "mode", &mode, "function", &function, "note", &note, "since", &since,
                       "until", &until, "code", &keeps_code) < 0) {
        error_set(err, ERROR_USAGE, 0, NULL, "the request is malformed: %s", problem.text);
        return NULL;
    }

    OWNED(order) order = g_new0(struct order, 1);
    order->words = g_ptr_array_new_with_free_func(g_free);
    order->endpoints = g_array_new(false, false, sizeof(struct endpoint));
    order->recalls = *since;
    g_ptr_array_add(order->words, g_strdup(order->recalls ? "recall" : "profile"));
    add_setting(order, "--format=", "pcprof");
    add_setting(order, "--since=", since);
    add_setting(order, "--until=", until);
    add_setting(order, "--duration=", order->recalls ? "" : duration);
    add_setting(order, "--frequency=", frequency);
    add_setting(order, "--event=", event);
    add_setting(order, "--mode=", mode);
    add_setting(order, "--function=", function);
    add_setting(order, "--note=", note);
    if (!keeps_code)
        g_ptr_array_add(order->words, g_strdup("--no-code"));
    return options_duration(duration, &order->duration_ns, err) &&
                   choose_hosts(order, hosts, endpoints, n_endpoints, err) &&
                   choose_containers(order, containers, err)
               ? MOVE(order)
               : NULL;
}
