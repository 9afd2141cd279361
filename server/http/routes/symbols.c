#include "http/exchange.h"

static const char *const DETAILS[] = {HF_DETAIL_NAMES};

static json_t *build_id_json(const hf_build_id *id) {
    return id->size_bytes ? json_string(hf_build_id_format(id->bytes, id->size_bytes).text) : json_null();
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_addition added;
    hf_error why;
    const hf_status status = hf_library_add(&added, request->server->suppliers.library, request->file, NULL, &why);
    if (status) return hf_fail(error, status, "the file cannot be used: %s", why.message);
    const hf_indexed *file = &added.file;
    out->json = json_pack("{so ss sb so sI so}", "build_id", build_id_json(&file->build_id), "gives",
                          file->is_supplement ? "supplement" : DETAILS[file->detail], "used", added.is_used, "awaits",
                          build_id_json(&file->missing_supplement), "completed", (json_int_t)added.completed, "note",
                          hf_json_text(*file->note.message ? file->note.message : NULL));
    return HF_OK;
}

const hf_route hf_route_symbols = {"/api/v1/symbols", .answer = answer, .without_store = true,
                                   .max_file_bytes = HF_MAX_SYMBOL_FILE_BYTES, .role = HF_ROLE_ADMIN};
