/* exporter.h: the process that serves pcd's own metrics to Prometheus. It is sandboxed. */
#pragma once

#include "base/error.h"

bool exporter_run(const char *limits, struct error *err);
/* In its place: only tells the supervisor whether it could load what it needs. */
bool exporter_try(const char *argument, struct error *err);
