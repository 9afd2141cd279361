#include "formats/input.h"

#include <errno.h>
#include <glib.h>
#include <sys/stat.h>

#include "formats/unpacker.h"

/* A pprof file is gzip already, and people pack it again. */
enum { MAX_LAYERS = 3 };

/* The lowest is the file itself, and has no unpacker. */
typedef struct hf_input_layer {
    hf_input *input;
    struct hf_input_layer *below;
    hf_unpacker *unpacker;
    uint64_t given_bytes;
} layer;

static hf_status check_size(uint64_t size_bytes, hf_error *error) {
    if (size_bytes <= (uint64_t)HF_MAX_INPUT_GIB << 30) return HF_OK;
    return hf_fail(error, HF_ERR_LIMIT, "it is larger than the limit of %d GiB; compress it with gzip or zstd",
                   HF_MAX_INPUT_GIB);
}

static hf_status check_unpacked(const layer *self, hf_error *error) {
    if (self->given_bytes > (uint64_t)HF_MAX_UNPACKED_GIB << 30)
        return hf_fail(error, HF_ERR_LIMIT, "it unpacks to more than the limit of %d GiB", HF_MAX_UNPACKED_GIB);
    if (self->given_bytes > (uint64_t)HF_FREELY_UNPACKED_MIB << 20 &&
        self->given_bytes > HF_MAX_UNPACKED_RATIO * self->input->read_bytes)
        return hf_fail(error, HF_ERR_LIMIT,
                       "it unpacks to over %d MiB and over %d times its size, which is the limit; unpack it first",
                       HF_FREELY_UNPACKED_MIB, HF_MAX_UNPACKED_RATIO);
    return HF_OK;
}

static hf_status read_file(size_t *out_bytes, hf_input *input, char *buffer, hf_error *error) {
    *out_bytes = fread(buffer, 1, HF_INPUT_PIECE_BYTES, input->file);
    if (ferror(input->file)) return hf_fail(error, HF_ERR_IO, "cannot read it: %s", g_strerror(errno));
    input->read_bytes += *out_bytes;
    return check_size(input->read_bytes, error);
}

/* Every layer is held to the limits, since one can swallow without end what the one below it gives. */
static hf_status fill(size_t *out_bytes, void *source, char buffer[HF_INPUT_PIECE_BYTES], hf_error *error) {
    layer *self = source;
    hf_input *input = self->input;
    size_t size_bytes = 0;
    hf_status status = self->unpacker ? hf_unpacker_fill(&size_bytes, self->unpacker, buffer, error)
                                      : read_file(&size_bytes, input, buffer, error);
    self->given_bytes += size_bytes;
    if (!status) status = check_unpacked(self, error);
    if (!status && input->watcher.watch)
        status = input->watcher.watch(input->watcher.context, input->read_bytes, error);
    *out_bytes = status ? 0 : size_bytes;
    return status;
}

hf_status hf_input_advance(hf_input *input, hf_error *error) {
    input->offset += input->size_bytes;
    const hf_status status = fill(&input->size_bytes, input->top, input->data, error);
    input->data[input->size_bytes] = '\0';
    return status;
}

static hf_status add_layer(hf_input *input, hf_unpacker *unpacker, hf_error *error) {
    input->top = g_memdup2(&(layer){input, input->top, .unpacker = unpacker}, sizeof(layer));
    input->size_bytes = 0;
    return hf_input_advance(input, error);
}

hf_status hf_input_open(hf_input **out, FILE *file, const hf_input_watcher *watcher, hf_error *error) {
    hf_input *input = *out = g_new0(hf_input, 1);
    input->file = file;
    if (watcher) input->watcher = *watcher;
    struct stat about;
    hf_status status = fileno(file) >= 0 && !fstat(fileno(file), &about) ? check_size(about.st_size, error) : HF_OK;
    if (!status) status = add_layer(input, NULL, error);
    hf_unpacker *next;
    for (int count = 0; !status && (next = hf_unpacker_new(input->data, input->size_bytes, fill, input->top));) {
        status = add_layer(input, next, error);
        if (++count > MAX_LAYERS) return hf_fail(error, HF_ERR_LIMIT, "it is packed more than %d times", MAX_LAYERS);
    }
    return status;
}

void hf_input_close(hf_input *input) {
    for (layer *gone; (gone = input->top); g_free(gone)) {
        input->top = gone->below;
        if (gone->unpacker) hf_unpacker_free(gone->unpacker);
    }
    g_free(input);
}
