/* search.h: picks the debug files for each profiled file: first from folders, then from servers. */
#pragma once

#include "namer/order.h"
#include "namer/shelf.h"

struct search {
    struct shelf *shelf;
    bool may_download; /* it is cleared once the servers have stopped answering */
};

/* Tells pcctl what it finds. Gives whether any file had that build ID. */
bool search_name(struct search *search, const struct order_file *wanted);
