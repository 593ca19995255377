/* recall.h: has a recaller answer from the flight recorder's store, which root never reads. */
#pragma once

#include "broker/brief.h"

bool recall_run(const struct brief *brief, const Pcd__RecallRequest *request, struct error *err);
