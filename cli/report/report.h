/* The reports of a comparison that only the command writes. Whatever names they hold stay text. */
#pragma once

#include "present/report.h"

/* To stdout. Without `all_rows`, only flagged rows are listed, and only the first come with their evidence. */
void hf_report_print(const json_t *answer, bool all_rows);

/* A test case for the verdict, for each limit and for each listed row. */
hf_report_writer hf_report_junit;
