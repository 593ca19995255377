#include "base/capstone_engine.h"

#include "base/owned.h"

/* With these defined, the linker takes no other processor from capstone's archive. Their tables
 * hold 70,000 pointers, which every process would have to relocate as it starts. */
#define LEAVE_OUT(processor)                                                                       \
    cs_err processor##_global_init(void *engine);                                                  \
    cs_err processor##_option(void *engine, cs_opt_type type, size_t value);                       \
    cs_err processor##_global_init(G_GNUC_UNUSED void *engine)                                     \
    {                                                                                              \
        return CS_ERR_ARCH;                                                                        \
    }                                                                                              \
    cs_err processor##_option(G_GNUC_UNUSED void *engine, G_GNUC_UNUSED cs_opt_type type,          \
                              G_GNUC_UNUSED size_t value)                                          \
    {                                                                                              \
        return CS_ERR_ARCH;                                                                        \
    }

LEAVE_OUT(ARM)
LEAVE_OUT(EVM)
LEAVE_OUT(M680X)
LEAVE_OUT(M68K)
LEAVE_OUT(Mips)
LEAVE_OUT(PPC)
LEAVE_OUT(Sparc)
LEAVE_OUT(SystemZ)
LEAVE_OUT(TMS320C64x)
LEAVE_OUT(XCore)

csh capstone_engine_open(cs_arch architecture, cs_mode mode)
{
    csh engine = 0;
    if (cs_open(architecture, mode, &engine) != CS_ERR_OK)
        return 0;
    cs_option(engine, CS_OPT_DETAIL, CS_OPT_ON);
    return engine;
}
