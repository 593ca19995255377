/* kubectl.c: kubectl://NAMESPACE/POD[?context=NAME&kubeconfig=FILE], a pcd that runs as a pod. */
#include <string.h>

#include "transport/carrier.h"

static bool is_object_name(const char *text)
{
    return text && g_ascii_isalnum(*text) && !text[strspn(text, G_CSET_a_2_z G_CSET_DIGITS ".-")];
}

/* No other flag of kubectl's can be had from a URL. */
static bool add_settings(GPtrArray *words, const char *query)
{
    g_auto(GStrv) settings = g_strsplit(query ? query : "", "&", -1);
    for (char **setting = settings; *setting; setting++) {
        g_autofree char *plain = g_uri_unescape_string(*setting, NULL);
        if (!plain ||
            !(g_str_has_prefix(plain, "context=") || g_str_has_prefix(plain, "kubeconfig=")))
            return false;
        g_ptr_array_add(words, g_strconcat("--", plain, NULL));
    }
    return true;
}

bool carrier_open_kubectl(struct carrier *carrier, const struct endpoint *endpoint,
                          struct error *err)
{
    const char *slashes = strstr(endpoint->url, "://");
    const char *query = strchr(endpoint->url, '?');
    g_autofree char *place = slashes ? g_strndup(slashes + 3, strcspn(slashes + 3, "?")) : NULL;
    g_auto(GStrv) names = g_strsplit(place ? place : "", "/", 2);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup("kubectl"));
    if (!is_object_name(names[0]) || !is_object_name(names[1]) ||
        !add_settings(words, query ? query + 1 : NULL))
        return error_set(err, ERROR_USAGE, 0,
                         "write it as kubectl://NAMESPACE/POD, perhaps with "
                         "?context=NAME&kubeconfig=FILE; `kubectl pcd` finds the pod for you",
                         "\"%s\" is not the address of a pod that runs pcd", endpoint->url);
    const char *rest[] = {"exec", "-i", "-n", names[0], names[1], "--", "pcctl", "agent", NULL};
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        g_ptr_array_add(words, g_strdup(rest[i]));
    carrier->hint = "this needs the right to create pods/exec in pcd's namespace, and a pcd pod "
                    "that is running: `kubectl get pods -A -l app.kubernetes.io/name=pcd`";
    return carrier_spawn(carrier, "kubectl", (const char *const *)words->pdata,
                         CHILD_APART | CHILD_QUIET, err);
}
