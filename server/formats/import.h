/* From a file of any known format to the one push of an imported instance. */
#pragma once

#include <jansson.h>

#include "formats/reader.h"

/* Makes the identity that imports start from. `labels` is "a=1,b=2", in any order; it is cut up in place, and the
 * result points into all three texts. Fails as the server would on a name or a label that it does not take. */
hf_status hf_import_identify(hf_identity *out, const char *service, const char *version, char *labels, hf_error *error);

/* Sets the instance's id from its service, version and labels, and from `key`, which stands for the content. */
void hf_import_derive_id(hf_identity *identity, const char *key);

/* By its name, in any letter case. HF_ERR_NOT_FOUND: the error lists those that there are. */
hf_status hf_import_find_reader(const hf_reader **out, const char *name, hf_error *error);

typedef struct {
    const hf_reader *reader;
    hf_reading reading;
} hf_import;

/* What the user says about a file. */
typedef struct {
    hf_identity identity;
    const hf_reader *reader; /* NULL to choose by the content. */
    bool has_metric;
    hf_metric metric;
    int64_t time_ms; /* When it was taken. Zero for the file's own word or, lacking that, now. */
    hf_input_watcher watcher;
    hf_send_fn send; /* To the server that will get the file, as for hf_reading_send. NULL only if there is none. */
    void *send_context;
} hf_import_options;

/* By its name or by pprof's, in any letter case. */
hf_status hf_import_set_metric(hf_import_options *options, const char *name, hf_error *error);

/* HF_ERR_MALFORMED: it is in the future. */
hf_status hf_import_set_time(hf_import_options *options, int64_t time_ms, hf_error *error);

/* Call hf_import_fini on failure too. */
hf_status hf_import_read(hf_import *out, FILE *file, const hf_import_options *options, hf_complaints *complaints,
                         hf_error *error);
/* As the command and the API tell of a file that was imported. */
json_t *hf_import_describe(const hf_import *import, bool is_duplicate);
void hf_import_fini(hf_import *import);
