#include "pyroscope/upload.h"

#include <errno.h>

#include "formats/input.h"

hf_status hf_upload_unpack(GString *out, size_t *budget_bytes, hf_slice packed, hf_error *error) {
    if (!packed.size_bytes) return HF_OK;
    FILE *file = fmemopen((void *)packed.data, packed.size_bytes, "r");
    if (!file) return hf_fail(error, HF_ERR_IO, "cannot read the body: %s", g_strerror(errno));
    hf_input *input;
    hf_status status = hf_input_open(&input, file, NULL, error);
    while (!status && input->size_bytes) {
        const bool fits = input->size_bytes <= *budget_bytes;
        *budget_bytes -= fits ? input->size_bytes : *budget_bytes;
        if (fits) g_string_append_len(out, input->data, (gssize)input->size_bytes);
        status = fits ? hf_input_advance(input, error)
                      : hf_fail(error, HF_ERR_LIMIT, "the request unpacks to more than the limit of %d MiB",
                                HF_PYROSCOPE_MAX_UNPACKED_BYTES >> 20);
    }
    hf_input_close(input);
    fclose(file);
    return status;
}
