/* main.c: kubectl-pcd, which turns pods into pcctl's hosts and targets, and then becomes pcctl. */
#include <errno.h>
#include <stdio.h>

#include "cluster.h"
#include "commands/command.h"
#include "transport/sibling.h"

#define PROGRAM "kubectl pcd"

struct plan {
    const struct invocation *in;
    GPtrArray *daemons;
    GPtrArray *words; /* pcctl's */
};

/* Takes over the word. */
static void add_once(GPtrArray *words, char *word)
{
    if (g_ptr_array_find_with_equal_func(words, word, g_str_equal, NULL))
        g_free(word);
    else
        g_ptr_array_add(words, word);
}

static bool add_host(const struct plan *plan, const char *node, struct error *err)
{
    const struct pod *stopped = NULL;
    for (guint i = 0; i < plan->daemons->len; i++) {
        const struct pod *daemon = plan->daemons->pdata[i];
        if (!g_str_equal(daemon->node, node))
            continue;
        if (*daemon->running) {
            g_autofree char *url = cluster_url(plan->in, daemon);
            add_once(plan->words, g_strconcat("--host=", url, NULL));
            return true;
        }
        stopped = daemon;
    }
    if (!stopped)
        return error_set(err, ERROR_NOT_FOUND, 0,
                         "apply deploy/kubernetes/pcd.yaml, or give its namespace with "
                         "--pcd-namespace",
                         "there is no pcd on node %s", node);
    error_set(err, ERROR_FAILED, 0, NULL, "the pcd on node %s is not running (%s)", node,
              stopped->standing);
    return error_hint(err, "`kubectl describe pod -n %s %s` says why", stopped->namespace,
                      stopped->name);
}

static bool check_pod(const struct invocation *in, const struct pod *pod, struct error *err)
{
    if (!pod->containers)
        return true;
    if (in->container && !g_strv_contains((const char *const *)pod->containers, in->container)) {
        g_autofree char *names = g_strjoinv(", ", pod->containers);
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "pod %s/%s has no container \"%s\"",
                  pod->namespace, pod->name, in->container);
        return error_hint(err, "it has: %s", names);
    }
    if (!*pod->node) {
        error_set(err, ERROR_FAILED, 0, NULL, "pod %s/%s is on no node yet (%s)", pod->namespace,
                  pod->name, pod->standing);
        return error_hint(err, "`kubectl describe pod -n %s %s` says why", pod->namespace,
                          pod->name);
    }
    bool runs = in->container ? g_strv_contains((const char *const *)pod->running, in->container)
                              : *pod->running != NULL;
    if (runs || invocation_is_about_nodes(in) || g_str_equal(in->command, "recall") ||
        invocation_passes(in, "--wait"))
        return true;
    error_set(err, ERROR_FAILED, 0, NULL, "%s%s%spod %s/%s is not running (%s)",
              in->container ? "container " : "", in->container ? in->container : "",
              in->container ? " of " : "", pod->namespace, pod->name, pod->standing);
    return error_hint(err,
                      "`kubectl describe pod -n %s %s` says why; --wait begins at its next start",
                      pod->namespace, pod->name);
}

/* Every node gets the same request, and only --pod may name what is on another. */
static char *target_for(const struct invocation *in, const struct pod *pod, bool is_alone)
{
    if (!in->container)
        return g_strdup_printf("--pod=%s/%s", pod->namespace, pod->name);
    return g_strdup_printf("%s=%s/%s/%s", is_alone ? "--container" : "--pod", pod->namespace,
                           pod->name, in->container);
}

/* A pod that was named has to be there. Of those that were selected, one is enough. */
static bool add_pods(const struct plan *plan, const GPtrArray *pods, struct error *err)
{
    const struct invocation *in = plan->in;
    g_autoptr(GArray) omissions = g_array_new(false, false, sizeof *err);
    for (guint i = 0; i < pods->len; i++) {
        const struct pod *pod = pods->pdata[i];
        bool is_usable = check_pod(in, pod, err);
        if (is_usable && !add_host(plan, pod->node, err))
            is_usable = error_prefix(err, "pod %s/%s", pod->namespace, pod->name);
        if (!is_usable && !in->selector)
            return false;
        if (!is_usable)
            g_array_append_vals(omissions, err, 1);
        else if (!invocation_is_about_nodes(in))
            add_once(plan->words, target_for(in, pod, pods->len == 1));
    }
    if (omissions->len == pods->len)
        return error_prefix(err, "none of the pods that match %s can be used", in->selector);
    for (guint i = 0; i < omissions->len; i++) {
        struct error *omission = &g_array_index(omissions, struct error, i);
        error_prefix(omission, "left out");
        error_print(omission, PROGRAM);
        /* So that whoever reads the profile later knows it too. */
        if (g_str_equal(in->command, "profile"))
            g_ptr_array_add(plan->words, g_strconcat("--note=", omission->cause, NULL));
    }
    return true;
}

static bool add_every_node(const struct plan *plan, struct error *err)
{
    guint n_before = plan->words->len;
    for (guint i = 0; i < plan->daemons->len; i++)
        if (!add_host(plan, ((const struct pod *)plan->daemons->pdata[i])->node, err))
            error_print(err, PROGRAM);
    return plan->words->len > n_before ||
           error_set(err, ERROR_NOT_FOUND, 0,
                     "apply deploy/kubernetes/pcd.yaml, or give its namespace with --pcd-namespace",
                     "pcd is running on no node");
}

static bool make_plan(const struct invocation *in, GPtrArray *words, struct error *err)
{
    g_autoptr(GPtrArray) pods = cluster_find_pods(in, err);
    if (!pods)
        return false;
    if (!pods->len && (in->selector || in->pods->len))
        return error_set(err, ERROR_NOT_FOUND, 0,
                         "`kubectl get pods --show-labels` lists them; -n gives the namespace, "
                         "and -A looks in all",
                         "no pod matches %s", in->selector ? in->selector : "that name");
    const char *only_node = pods->len == 1 ? ((const struct pod *)pods->pdata[0])->node : in->node;
    g_autoptr(GPtrArray) daemons = cluster_find_daemons(in, only_node, err);
    const struct plan plan = {in, daemons, words};
    if (!daemons)
        return false;
    if (pods->len)
        return add_pods(&plan, pods, err);
    return in->node ? add_host(&plan, in->node, err) : add_every_node(&plan, err);
}

static bool run(char **argv, struct error *err)
{
    __attribute__((cleanup(invocation_clear))) struct invocation in = {0};
    if (!invocation_parse(&in, argv, err))
        return false;
    if (in.wants_help) {
        fputs(invocation_help, stdout);
        return true;
    }
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup("pcctl"));
    g_ptr_array_add(words, g_strdup(in.command));
    if (!make_plan(&in, words, err))
        return false;
    for (guint i = 0; i < in.passed->len; i++)
        g_ptr_array_add(words, g_strdup(in.passed->pdata[i]));
    g_ptr_array_add(words, NULL);
    g_autofree char *pcctl = sibling_find((const char *[]){"pcctl", "../client/pcctl", NULL});
    execvp(pcctl ? pcctl : "pcctl", (char **)words->pdata);
    return error_set(err, ERROR_FAILED, errno, "install it beside kubectl-pcd, or on PATH",
                     "cannot start pcctl");
}

int main(int argc, char **argv)
{
    struct error err;
    if (run(argv + (argc > 0), &err))
        return EXIT_DONE;
    error_print(&err, PROGRAM);
    return exit_status_of(&err);
}
