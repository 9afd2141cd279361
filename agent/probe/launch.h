/* Starts an uplink so that the host meets no child, signal or descriptor of it. */
#pragma once

#include "base/status.h"

/* Returns once the uplink has been executed. It does not allocate. HF_ERR_IO: it could not be started. */
hf_status hf_launch_uplink(const char *spool, hf_error *error);
