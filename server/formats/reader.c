#include "formats/reader.h"

#include <errno.h>

hf_status hf_input_advance(hf_input *input, hf_error *error) {
    input->size_bytes = fread(input->data, 1, sizeof input->data, input->file);
    return ferror(input->file) ? hf_fail(error, HF_ERR_IO, "cannot read it: %s", g_strerror(errno)) : HF_OK;
}
