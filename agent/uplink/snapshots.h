/* Brings a ledger's timelines and ages into its journal, which keeps them until the server has them. */
#pragma once

#include "uplink/journal.h"

/* Takes those that have changed, and all with the host's last state. They are large, so an older host's are looked at
 * only in some readings. When debugging, it logs what the host took and culled. Fails as hf_ledger_read does. */
hf_status hf_snapshots_take(hf_journal *journal, hf_ledger_reader *reader, const hf_ledger_reading *reading,
                            hf_error *error);
