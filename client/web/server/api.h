/* api.h: the calls that the page's controls make. */
#pragma once

#include "web/server/site.h"

enum {
    API_MAX_ORDER_BYTES = 64 << 10,
    API_MAX_UPLOAD_BYTES = 256 << 20,
};

/* It replies, or has a task do so later, or fails and leaves the refusal to the caller. */
typedef bool api_fn(struct site *site, struct exchange *exchange, struct error *err);
api_fn api_close, api_compare, api_history, api_hosts, api_profile, api_profiles, api_record,
    api_refresh_hosts, api_stop, api_upload;

/* The status of HTTP that suits a failure. */
unsigned api_status_of(const struct error *err);
