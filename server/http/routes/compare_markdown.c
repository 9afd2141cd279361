#include "http/routes/compare.h"

#include "present/report.h"

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_reply comparison = {0};
    const hf_status status = hf_route_compare.answer(&comparison, request, error);
    json_auto_t *json = comparison.json;
    if (status) return status;
    *out = (hf_reply){.body = g_string_new(NULL), .content_type = "text/markdown; charset=utf-8"};
    hf_report_markdown(out->body, json, false);
    return HF_OK;
}

const hf_route hf_route_compare_markdown = {"/api/v1/compare/markdown", hf_compare_parameters, .answer = answer,
                                            .takes_form = true, .role = HF_ROLE_READ};
