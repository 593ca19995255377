#include "broker/doctor/doctor.h"

bool doctor_run(G_GNUC_UNUSED const struct brief *brief, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, 0, NULL, "this pcd has no checks");
}
