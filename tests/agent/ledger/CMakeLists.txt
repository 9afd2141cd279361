add_executable(ledger_dump ledger_dump.c)
target_link_libraries(ledger_dump PRIVATE hf_ledger PkgConfig::JANSSON)
hf_sanitize(ledger_dump)
