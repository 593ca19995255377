/* policy.h: the config, as the server applies it to callers. */
#pragma once

#include "ipc/channel.h"
#include "stream/duplex.h"

/* In place of a listener's name. No section, address or socket of systemd's can have it. */
#define POLICY_RECORDER "Recorder:"

struct policy;
struct policy *policy_new(const Ipc__Config *config);
void policy_free(struct policy *policy);

const Ipc__Config *policy_config(const struct policy *policy);
/* Borrowed; NULL if that listener has no certificate. */
SSL_CTX *policy_tls(const struct policy *policy, const char *listener);

/* What may be done through this listener, for message_free. `token` is NULL on a Unix socket;
 * otherwise it must be a known one, and `token_name` is set, for g_free. */
Ipc__Grant *policy_grant(const struct policy *policy, const char *listener, const char *token,
                         char **token_name, struct error *err);
