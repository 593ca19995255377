/* capstone_engine.h: opens capstone, of which only the parts for x86 and arm64 are linked. */
#pragma once

#include <capstone.h>

/* With details on. Gives 0 on failure; anything else is for cs_close. */
csh capstone_engine_open(cs_arch architecture, cs_mode mode);
