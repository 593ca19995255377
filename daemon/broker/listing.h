/* listing.h: serves a ListRequest. */
#pragma once

#include "base/error.h"

bool listing_run(const char *engine_addresses, int stream, struct error *err);
