/* arm64_decoder.h: decodes the instructions of arm64. Capstone 4 knows neither its atomic
 * instructions nor pointer authentication, and a few masks tell all that is needed here. */
#pragma once

#include "base/cursor.h"
#include "object/instruction.h"

bool arm64_decode(struct cursor code, uint64_t address, struct instruction *instruction);
