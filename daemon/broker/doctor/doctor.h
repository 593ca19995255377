/* doctor.h: answers a DoctorRequest. */
#pragma once

#include "broker/brief.h"

bool doctor_run(const struct brief *brief, struct error *err);
