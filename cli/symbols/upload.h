/* `heapfleet symbols upload` */
#pragma once

#include "cli/command.h"

/* The operands are files and directories. Returns the exit status. */
int hf_symbols_upload(const hf_arguments *arguments);
