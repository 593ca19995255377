/* exposition.h: pcd's metrics, in Prometheus's text format. */
#pragma once

#include "ipc/channel.h"

/* For g_free. */
char *exposition_write(const Ipc__Footprint *footprint);
