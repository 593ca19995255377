/* config.c: pcd.conf. */
#include "fuzz.h"

#include "supervisor/config.h"

#define PATH "/nonexistent/pcd.conf"

/* What the server takes for granted. */
static void check(const Ipc__Config *config)
{
    REQUIRE(config->limits->connections && config->limits->frequency_hz &&
            config->limits->handshake_ns);
    for (size_t i = 0; i < config->n_tokens; i++) {
        const Ipc__Token *token = config->tokens[i];
        REQUIRE(token->sha256.len == 32 && token->scope && token->scope->n_terms && token->level);
    }
    for (size_t i = 0; i < config->n_listeners; i++) {
        const Ipc__Listen *listener = config->listeners[i];
        REQUIRE(config_find_listener(config, listener->name) == listener);
        REQUIRE(!listener->is_self || listener->level == IPC__LEVEL__LEVEL_SAMPLE);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(FILE) file = size ? fmemopen((void *)data, size, "r") : NULL;
    struct error err;
    OWNED_MESSAGE(Ipc__Config) config = config_read(file, PATH, &err);
    if (config) {
        OWNED_MESSAGE(Ipc__Config) as_sent = message_copy(&config->base);
        check(as_sent);
    } else {
        REQUIRE(g_str_has_prefix(err.cause, PATH ":") && *err.hint);
    }
    return 0;
}
