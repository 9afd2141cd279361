hf_module(summary
  SOURCES culling.c gc.c interval.c order.c profile.c recent_max.c scan_history.c size_class.c sketch.c sketch_sum.c
          snapshot.c tally.c
  PUBLIC hf_base)
hf_guest_module(summary SOURCES culling.c gc.c recent_max.c scan_history.c size_class.c sketch.c tally.c
                PUBLIC hf_base_guest)
