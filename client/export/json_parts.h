/* json_parts.h: the members that every JSON document of a recording has. */
#pragma once

#include "analysis/weights.h"
#include "terminal/json_value.h"

json_t *json_parts_targets(const struct profile *profile);
json_t *json_parts_warnings(const struct profile *profile);
/* The members that say which process this is. */
json_t *json_parts_process(const struct profile_process *process);
json_t *json_parts_weight(struct weights weights, double weight);
/* The "cpu" and the "end" of a target. */
json_t *json_parts_cpu(const struct profile_target *target);
json_t *json_parts_end(const struct profile *profile, const struct profile_target *target,
                       bool has_ended);
