/* exporter.h: the process that serves pcd's own metrics to Prometheus. It is sandboxed. */
#pragma once

#include "base/error.h"

bool exporter_run(const char *limits, struct error *err);
