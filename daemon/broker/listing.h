/* listing.h: serves a ListRequest. */
#pragma once

#include "broker/brief.h"

bool listing_run(const struct brief *brief, struct error *err);
