#include "invocation.h"

#include <stddef.h>
#include <string.h>

#include "base/text.h"

const char invocation_help[] =
    "Usage: kubectl pcd COMMAND POD... [FLAGS]\n"
    "       kubectl pcd COMMAND -l SELECTOR [FLAGS]\n"
    "       kubectl pcd COMMAND --node NODE [FLAGS]\n\n"
    "Runs pcctl against the pcd on each pod's node, and merges what they record:\n"
    "  kubectl pcd profile web-5d4f -n shop -d 30s\n\n"
    "Commands:\n"
    "  profile, stat, top, snapshot, stacks, recall, push   for pods\n"
    "  ps, doctor                                           for their nodes, or for all\n\n"
    "Flags:\n"
    "  -n, --namespace NAME      the pods' namespace (default: the context's)\n"
    "  -A, --all-namespaces      with -l: look in every namespace\n"
    "  -l, --selector SELECTOR   the pods that match it now, on any node\n"
    "  -c, --container NAME      only this container of each pod\n"
    "      --node NODE           ask this node, and look no pod up, as for one that has gone\n"
    "      --context NAME        as for kubectl\n"
    "      --kubeconfig FILE     as for kubectl\n"
    "      --pcd-namespace NAME  where pcd runs (default: pcd)\n"
    "  -h, --help                print this help\n\n"
    "Other flags go to pcctl, and come after the pods. `pcctl COMMAND --help` lists them.\n";

static const char *const commands[] = {"profile", "stat", "top", "snapshot", "stacks",
                                       "recall",  "push", "ps",  "doctor",   NULL};

static const struct own_flag {
    const char *name;
    const char *letter; /* or NULL */
    size_t field;
} own_flags[] = {
    {"--namespace", "-n", offsetof(struct invocation, namespace)},
    {"--selector", "-l", offsetof(struct invocation, selector)},
    {"--container", "-c", offsetof(struct invocation, container)},
    {"--node", NULL, offsetof(struct invocation, node)},
    {"--context", NULL, offsetof(struct invocation, context)},
    {"--kubeconfig", NULL, offsetof(struct invocation, kubeconfig)},
    {"--pcd-namespace", NULL, offsetof(struct invocation, pcd_namespace)},
};

/* Sets `rest` to what follows the flag in the same word. */
static const struct own_flag *own_flag_of(const char *word, const char **rest)
{
    for (size_t i = 0; i < COUNT_OF(own_flags); i++) {
        const struct own_flag *flag = &own_flags[i];
        size_t length = strcspn(word, "=");
        if (length == strlen(flag->name) && g_str_has_prefix(word, flag->name))
            *rest = word + length;
        else if (flag->letter && g_str_has_prefix(word, flag->letter))
            *rest = word + strlen(flag->letter);
        else
            continue;
        return flag;
    }
    return NULL;
}

static bool set_own(struct invocation *invocation, const struct own_flag *flag, const char *value,
                    struct error *err)
{
    const char **field = (const char **)((char *)invocation + flag->field);
    if (!value || !*value || *field)
        return error_set(err, ERROR_USAGE, 0, "`kubectl pcd --help` lists the flags",
                         *field ? "%s was given twice" : "%s needs a value", flag->name);
    *field = value;
    return true;
}

static bool add_pod(struct invocation *invocation, char *word, struct error *err)
{
    char *name = g_str_has_prefix(word, "pod/") || g_str_has_prefix(word, "pods/")
                     ? strchr(word, '/') + 1
                     : word;
    if (!g_ascii_isalnum(*name) || name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS ".-")])
        return error_set(err, ERROR_USAGE, 0,
                         "give its namespace with -n, or a workload's pods with -l SELECTOR",
                         "\"%s\" is not the name of a pod", word);
    g_ptr_array_add(invocation->pods, name);
    return true;
}

static bool check_command(const char *command, struct error *err)
{
    if (!command)
        return error_set(err, ERROR_USAGE, 0,
                         "try `kubectl pcd profile POD`; `kubectl pcd --help` has more",
                         "no command was given");
    if (g_strv_contains(commands, command))
        return true;
    struct text_guess guess = {.typed = command};
    for (const char *const *known = commands; *known; known++)
        text_guess_consider(&guess, *known);
    error_set(err, ERROR_USAGE, 0,
              "`kubectl pcd --help` lists them; saved profiles are read with pcctl itself",
              "unknown command \"%s\"", command);
    return guess.best && error_hint(err, "did you mean \"%s\"?", guess.best);
}

static bool check_choice(const struct invocation *in, struct error *err)
{
    bool has_pods = in->pods->len || in->selector;
    if (in->selector && (in->pods->len || in->node))
        return error_set(err, ERROR_USAGE, 0, "keep one of the two",
                         "-l chooses the pods and their nodes, and so does %s",
                         in->node ? "--node" : "a pod's name");
    if (in->in_all_namespaces && !in->selector)
        return error_set(err, ERROR_USAGE, 0, "give a pod's namespace with -n", "-A is for -l");
    if (in->container && !has_pods)
        return error_set(err, ERROR_USAGE, 0, "name the pod right after the command",
                         "-c is for a container of a pod, and no pod was named");
    return has_pods || in->node || invocation_is_about_nodes(in) ||
           error_set(err, ERROR_USAGE, 0,
                     "name it right after the command, as in `kubectl pcd profile POD`, or use -l",
                     "no pod was named");
}

bool invocation_parse(struct invocation *in, char **argv, struct error *err)
{
    *in = (struct invocation){.pods = g_ptr_array_new(), .passed = g_ptr_array_new()};
    for (char **at = argv; *at; at++) {
        const char *rest;
        const struct own_flag *flag = own_flag_of(*at, &rest);
        if (flag) {
            if (!set_own(in, flag, *rest ? rest + (*rest == '=') : *++at, err))
                return false;
        } else if (g_str_equal(*at, "--")) {
            return error_set(err, ERROR_USAGE, 0,
                             "profile the pod, and meanwhile run the command with `kubectl exec`",
                             "cannot start a command in a container of Kubernetes");
        } else if (g_str_equal(*at, "-A") || g_str_equal(*at, "--all-namespaces")) {
            in->in_all_namespaces = true;
        } else if (g_str_equal(*at, "-h") || g_str_equal(*at, "--help")) {
            in->wants_help = true;
        } else if (**at == '-' || in->passed->len) { /* it may be the value of a flag of pcctl's */
            g_ptr_array_add(in->passed, *at);
        } else if (!in->command) {
            in->command = *at;
        } else if (!add_pod(in, *at, err)) {
            return false;
        }
    }
    in->wants_help |= g_strcmp0(in->command, "help") == 0;
    return in->wants_help || (check_command(in->command, err) && check_choice(in, err));
}

void invocation_clear(struct invocation *invocation)
{
    g_ptr_array_unref(invocation->pods);
    g_ptr_array_unref(invocation->passed);
}

bool invocation_is_about_nodes(const struct invocation *invocation)
{
    return g_str_equal(invocation->command, "ps") || g_str_equal(invocation->command, "doctor");
}

bool invocation_passes(const struct invocation *invocation, const char *word)
{
    return g_ptr_array_find_with_equal_func(invocation->passed, word, g_str_equal, NULL);
}
