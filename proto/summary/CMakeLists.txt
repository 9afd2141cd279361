hf_module(summary SOURCES interval.c profile.c size_class.c sketch.c sketch_sum.c tally.c PUBLIC hf_base)
hf_guest_module(summary SOURCES size_class.c sketch.c tally.c PUBLIC hf_base_guest)
