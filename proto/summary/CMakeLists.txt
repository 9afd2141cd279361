hf_module(summary
  SOURCES culling.c gc.c interval.c order.c plain_rows.c profile.c recent_max.c scan_history.c size_class.c sketch.c
          sketch_sum.c snapshot.c tally.c
  PUBLIC hf_base)
target_compile_options(hf_summary PUBLIC -ffp-contract=off) # See plain.h.
hf_guest_module(summary SOURCES culling.c gc.c recent_max.c scan_history.c size_class.c sketch.c tally.c
                PUBLIC hf_base_guest)
