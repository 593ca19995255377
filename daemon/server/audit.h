/* audit.h: the log of who asked for what, and for how long. */
#pragma once

#include "server/peer.h"

/* For g_free. */
char *audit_describe(const Pcd__RecordRequest *request);
char *audit_describe_recall(const Pcd__RecallRequest *request);

void audit_log(const struct policy *policy, const struct peer *peer, const char *request,
               const char *outcome, uint64_t duration_ns);
