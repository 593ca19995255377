#include "cluster.h"

#include <string.h>

#define DAEMON_SELECTOR "app.kubernetes.io/name=pcd"

static void add_flag(GPtrArray *words, const char *flag, const char *value)
{
    if (value)
        g_ptr_array_add(words, g_strconcat(flag, "=", value, NULL));
}

static GPtrArray *begin(const struct invocation *in, const char *verb, const char *noun)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup("kubectl"));
    add_flag(words, "--context", in->context);
    add_flag(words, "--kubeconfig", in->kubeconfig);
    g_ptr_array_add(words, g_strdup(verb));
    g_ptr_array_add(words, g_strdup(noun));
    return words;
}

/* Gives kubectl's output. It keeps our standard input, on which it may ask for a password. */
static char *run(GPtrArray *words, const char *hint_if_denied, struct error *err)
{
    g_ptr_array_add(words, NULL);
    g_autofree char *output = NULL;
    g_autofree char *complaints = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)words->pdata, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL, &output,
                      &complaints, &status, NULL)) {
        error_set(err, ERROR_FAILED, 0, "install it, or put it on PATH", "cannot start kubectl");
        return NULL;
    }
    if (!status)
        return MOVE(output);
    const char *last_line = strrchr(g_strchomp(complaints), '\n');
    last_line = last_line ? last_line + 1 : complaints;
    error_set(err, ERROR_FAILED, 0,
              strstr(last_line, "(Forbidden)") ? hint_if_denied
              : strstr(last_line, "(NotFound)")
                  ? "`kubectl get pods -A` lists them, and -n gives the namespace; to recall a pod "
                    "that has gone, add --node NODE"
              : strstr(last_line, "(BadRequest)")
                  ? "write a selector as for `kubectl get pods -l`, like app=web,tier!=test"
                  : "`kubectl get pods` must work, with the same --context and --kubeconfig",
              "%s", *last_line ? last_line : "kubectl failed, and gave no reason");
    return NULL;
}

static GPtrArray *get_pods(GPtrArray *words, const char *hint_if_denied, struct error *err)
{
    add_flag(words, "--output", "json");
    add_flag(words, "--request-timeout", "20s");
    g_autofree char *output = run(words, hint_if_denied, err);
    return output ? pod_list_parse(output, err) : NULL;
}

static char *chosen_namespace(const struct invocation *in, struct error *err)
{
    if (in->namespace)
        return g_strdup(in->namespace);
    g_autoptr(GPtrArray) words = begin(in, "config", "view");
    add_flag(words, "--minify", "true");
    add_flag(words, "--output", "jsonpath={.contexts[0].context.namespace}");
    g_autofree char *output = run(words, NULL, err);
    return output ? g_strdup(*g_strstrip(output) ? output : "default") : NULL;
}

static GPtrArray *take_on_trust(const struct invocation *in, struct error *err)
{
    g_autofree char *namespace = in->pods->len ? chosen_namespace(in, err) : g_strdup("");
    GPtrArray *pods = namespace ? pod_list_new() : NULL;
    for (guint i = 0; pods && i < in->pods->len; i++)
        pod_list_add(pods, namespace, in->pods->pdata[i], in->node);
    return pods;
}

GPtrArray *cluster_find_pods(const struct invocation *in, struct error *err)
{
    if (in->node || !(in->pods->len || in->selector))
        return take_on_trust(in, err);
    g_autoptr(GPtrArray) words = begin(in, "get", "pods");
    for (guint i = 0; i < in->pods->len; i++)
        g_ptr_array_add(words, g_strdup(in->pods->pdata[i]));
    add_flag(words, "--namespace", in->namespace);
    add_flag(words, "--selector", in->selector);
    add_flag(words, "--all-namespaces", in->in_all_namespaces ? "true" : NULL);
    return get_pods(words, "ask for the right to get and list pods there, as the role view gives",
                    err);
}

GPtrArray *cluster_find_daemons(const struct invocation *in, const char *node, struct error *err)
{
    g_autoptr(GPtrArray) words = begin(in, "get", "pods");
    add_flag(words, "--namespace", in->pcd_namespace ? in->pcd_namespace : "pcd");
    add_flag(words, "--selector", DAEMON_SELECTOR);
    add_flag(words, "--field-selector=spec.nodeName", node);
    GPtrArray *daemons = get_pods(
        words, "ask to be bound to the role pcd-user, of deploy/kubernetes/rbac.yaml", err);
    if (!daemons)
        error_prefix(err, "cannot look for pcd");
    return daemons;
}

static void add_setting(GString *url, const char *key, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(url, "%c%s=", strchr(url->str, '?') ? '&' : '?', key);
    g_string_append_uri_escaped(url, value, "/:@", false);
}

char *cluster_url(const struct invocation *in, const struct pod *daemon)
{
    GString *url = g_string_new(NULL);
    g_string_printf(url, "kubectl://%s/%s", daemon->namespace, daemon->name);
    add_setting(url, "context", in->context);
    /* Whole, so that a command which pcctl suggests works in any folder. */
    g_autofree char *path = in->kubeconfig ? g_canonicalize_filename(in->kubeconfig, NULL) : NULL;
    add_setting(url, "kubeconfig", path);
    return g_string_free(url, false);
}
