hf_module(base SOURCES memory.c status.c units.c units_text.c PUBLIC m)
hf_guest_module(base SOURCES status.c units.c)
