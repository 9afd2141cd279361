/* The agent's settings. They are copied out of the environment at start-up, since hosts overwrite it for their titles.
 */
#pragma once

#include <sched.h>

#include "ledger/layout.h"
#include "ledger/spool_dir.h"
#include "probe/guest.h"

enum { HF_UPLINK_VARIABLES = 48, HF_UPLINK_ENVIRONMENT_BYTES = 32 << 10 };

typedef enum { HF_STATISTICS_OFF, HF_STATISTICS_ON, HF_STATISTICS_WALK } hf_statistics_level;

typedef struct {
    bool is_on;
    bool is_eager; /* The process gets its ledger at start-up, and not at its first sample. */
    hf_statistics_level statistics;
    hf_ledger_module_entry executable;
    unsigned long long destination;
    char spool[HF_SPOOL_PATH_BYTES];  /* Absolute; empty for the default, which depends on the user at the time. */
    char uplink[HF_SPOOL_PATH_BYTES]; /* Absolute; empty if the probe starts none. */
    cpu_set_t uplink_cpus;            /* Those that the host had at start-up; none if they are not known. */
    char *uplink_environment[HF_UPLINK_VARIABLES + 1];
    /* Last, as most of their pages are never touched. */
    hf_ledger_description description;
    char uplink_environment_text[HF_UPLINK_ENVIRONMENT_BYTES];
} hf_probe_settings;

extern HF_HIDDEN hf_probe_settings hf_settings;

/* Fills hf_settings, once, without allocating. HF_ERR_MALFORMED: a setting is bad, and the agent is off. */
hf_status hf_settings_load(hf_error *error);

/* For the parts of hf_settings_load. */

/* NULL if the variable is unset or empty, or the host is set-user-id. */
const char *hf_setting(const char *name);
hf_status hf_settings_load_names(hf_error *error);
hf_status hf_settings_load_uplink(hf_error *error);
/* The path in a variable, from the current directory if it is relative; empty if the variable is. */
hf_status hf_setting_path(char out[HF_SPOOL_PATH_BYTES], const char *name, hf_error *error);
