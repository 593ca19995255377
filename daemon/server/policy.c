#include "server/policy.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>

#include "ipc/certificate.h"

struct policy {
    Ipc__Config *config;
    GHashTable *contexts; /* by listener's name */
};

struct policy *policy_new(const Ipc__Config *config)
{
    struct policy *policy = g_new0(struct policy, 1);
    policy->config = message_copy(&config->base);
    policy->contexts =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)SSL_CTX_free);
    for (size_t i = 0; i < config->n_listeners; i++) {
        const Ipc__Listen *listener = policy->config->listeners[i];
        if (listener->cert_pem.len) /* the supervisor has tried it */
            g_hash_table_insert(policy->contexts, listener->name,
                                certificate_load(listener, &(struct error){0}));
    }
    return policy;
}

void policy_free(struct policy *policy)
{
    if (!policy)
        return;
    g_hash_table_unref(policy->contexts);
    message_free(policy->config);
    g_free(policy);
}

const Ipc__Config *policy_config(const struct policy *policy)
{
    return policy->config;
}

SSL_CTX *policy_tls(const struct policy *policy, const char *listener)
{
    return g_hash_table_lookup(policy->contexts, listener);
}

static const Ipc__Token *find_token(const Ipc__Config *config, const char *text, struct error *err)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)text, strlen(text), digest);
    for (size_t i = 0; *text && i < config->n_tokens; i++)
        if (CRYPTO_memcmp(config->tokens[i]->sha256.data, digest, sizeof digest) == 0)
            return config->tokens[i];
    error_set(err, ERROR_DENIED, 0,
              "give --token-file a token whose sha256 is in that pcd's config",
              *text ? "pcd does not know this token" : "pcd needs a token on TCP");
    return NULL;
}

Ipc__Grant *policy_grant(const struct policy *policy, const char *name, const char *token_text,
                         char **token_name, struct error *err)
{
    const Ipc__Config *config = policy->config;
    Ipc__Listen recorder = IPC__LISTEN__INIT;
    recorder.scope = config->recorder->scope;
    recorder.level = IPC__LEVEL__LEVEL_SAMPLE;
    const Ipc__Listen *listener =
        recorder.scope && !strcmp(name, POLICY_RECORDER) ? &recorder : NULL;
    for (size_t i = 0; i < config->n_listeners; i++)
        if (strcmp(config->listeners[i]->name, name) == 0)
            listener = config->listeners[i];
    if (!listener) {
        error_set(err, ERROR_DENIED, 0, "use another address",
                  "pcd's config no longer has this listener");
        return NULL;
    }

    Ipc__Scope *scopes[2];
    Ipc__Grant grant = IPC__GRANT__INIT;
    grant.scopes = scopes;
    grant.level = listener->level;
    grant.only_self = listener->is_self;
    grant.limits = config->limits;
    if (listener->scope)
        scopes[grant.n_scopes++] = listener->scope;
    if (token_text) {
        const Ipc__Token *token = find_token(config, token_text, err);
        if (!token)
            return NULL;
        scopes[grant.n_scopes++] = token->scope;
        grant.level = MIN(grant.level, token->level);
        *token_name = g_strdup(token->name);
    }
    return message_copy(&grant.base);
}
