/* recording.h: serves a RecordRequest, from finding its targets to the end of its stream. */
#pragma once

#include "broker/brief.h"

bool recording_run(const struct brief *brief, struct error *err);
