hf_module(compare
  SOURCES age.c budget_json.c comparison.c files.c gather.c notes.c reason.c runs.c stacks.c study.c trend.c unit.c
  PUBLIC hf_analysis hf_query
  PRIVATE hf_present PkgConfig::JANSSON)
