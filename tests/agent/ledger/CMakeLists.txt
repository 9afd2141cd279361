add_executable(ledger_dump ledger_dump.c)
target_link_libraries(ledger_dump PRIVATE hf_ledger PkgConfig::JANSSON)
hf_sanitize(ledger_dump)

hf_test(test_ledger LIBS hf_ledger hf_ledger_guest)
hf_test(test_ledger_history LIBS hf_ledger hf_ledger_guest)
