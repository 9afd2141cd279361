/* Small records that another module keeps in the store, so that they are committed and backed up with its data. */
#pragma once

#include "store/writer.h"

/* `out` is NULL if there is none of that name. Release it with g_variant_unref. */
hf_status hf_view_note(GVariant **out, hf_view *view, const char *name, const char *type, hf_error *error);
/* Takes over `note` if it is floating. */
hf_status hf_writer_put_note(hf_writer *writer, const char *name, GVariant *note, hf_error *error);
