hf_test(test_units LIBS hf_base)
hf_test(test_interval LIBS hf_summary PkgConfig::GLIB)
hf_test(test_sizes LIBS hf_summary PkgConfig::GLIB)
hf_test(test_wire LIBS hf_wire)
