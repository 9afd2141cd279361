#include "http/page.h"

extern const char hf_page_style[];

GString *hf_page_begin(const char *title) { return hf_page_begin_with(title, ""); }

GString *hf_page_begin_with(const char *title, const char *head) {
    GString *page = g_string_new(NULL);
    hf_markup(page,
              "<!doctype html><html lang=\"en\"><head><meta charset=\"utf-8\">"
              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
              "<link rel=\"icon\" href=\"data:,\"><title>%s · heapfleet</title>",
              title);
    g_string_append_printf(page, "<style>%s</style>%s</head>", hf_page_style, head);
    g_string_append(page, "<body><header><a href=\"./\">heapfleet</a></header><main>");
    return page;
}

void hf_page_end(GString *page) { g_string_append(page, "</main></body></html>\n"); }

void hf_page_offer_sign_out(GString *page) {
    g_string_replace(
        page, "</header>",
        "<form class=\"sign-out\" method=\"post\" action=\"sign-out\"><button>Sign out</button></form></header>", 1);
}

void hf_page_warn(GString *page, const char *warning) {
    g_autoptr(GString) banner = g_string_new("<main>");
    hf_markup(banner, "<p class=\"incomplete\" role=\"alert\">%c%s.</p>", g_ascii_toupper(*warning), warning + 1);
    g_string_replace(page, "<main>", banner->str, 1);
}

typedef struct {
    const char *name, *label, *hint;
} field;

static void append_fields(GString *page, const hf_request *request, const field *fields) {
    for (; fields->name; fields++)
        hf_markup(page, "<label>%s<input name=\"%s\" value=\"%s\" placeholder=\"%s\" spellcheck=\"false\"></label>",
                  fields->label, fields->name, hf_param_text(request, fields->name, ""), fields->hint);
}

void hf_page_compare_form(GString *page, const hf_request *request) {
    static const field SIDES[] = {
        {"base", "Base", "checkout{version=\"1.4\"}"}, {"head", "Head", "checkout{version=\"1.5\"}"}, {0}};
    static const field OPTIONS[] = {{"base_from", "Base from", "first data"},
                                    {"base_to", "Base to", "now"},
                                    {"head_from", "Head from", "first data"},
                                    {"head_to", "Head to", "now"},
                                    {"metric", "Metric", "all"},
                                    {"per", "Per", "automatic"},
                                    {"min_effect", "Smallest change that matters", "0.05"},
                                    {"warmup", "Warm-up to leave out", "automatic"},
                                    {0}};
    g_string_append(page, "<form action=\"compare\" class=\"card\"><div class=\"sides\">");
    append_fields(page, request, SIDES);
    g_string_append(page, "<button>Compare</button></div>");
    bool any_set = false;
    for (const field *option = OPTIONS; option->name; option++)
        any_set |= hf_param_text(request, option->name, NULL) != NULL;
    hf_markup(page, "<details%s><summary>Ranges and options</summary><div class=\"options\">", any_set ? " open" : "");
    append_fields(page, request, OPTIONS);
    g_string_append(page, "</div></details>");
    static const char *const CARRIED[] = {"budget", "limit", "look", HF_SITE_PARAMETERS};
    for (size_t i = 0; i < G_N_ELEMENTS(CARRIED); i++) {
        const char *value = hf_param_text(request, CARRIED[i], NULL);
        if (!value) continue;
        g_autofree char *one_line = g_strdelimit(g_strdup(value), "\r\n\t", ' ');
        hf_markup(page, "<input type=\"hidden\" name=\"%s\" value=\"%s\">", CARRIED[i], one_line);
    }
    g_string_append(page, "</form>");
}

GString *hf_page_of_failure(const hf_request *request, const char *why) {
    GString *page = hf_page_begin("No answer");
    g_autofree char *printable = hf_text_printable(why);
    hf_markup(page, "<section class=\"card verdict failure\"><h1>No answer</h1><p>%s</p></section>", printable);
    hf_page_compare_form(page, request);
    hf_page_end(page);
    return page;
}

static void *make_policy(void *runs_script) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)hf_page_style, -1);
    guint8 digest[32];
    gsize digest_bytes = sizeof digest;
    g_checksum_get_digest(checksum, digest, &digest_bytes);
    g_autofree char *hash = g_base64_encode(digest, digest_bytes);
    return g_strdup_printf("default-src 'none'; style-src 'sha256-%s'%s; img-src data:; form-action 'self'; "
                           "base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
                           hash, runs_script ? " 'self'; script-src 'self'; connect-src 'self'" : "");
}

const char *hf_page_policy(bool runs_script) {
    static GOnce once[] = {G_ONCE_INIT, G_ONCE_INIT};
    return g_once(&once[runs_script], make_policy, GINT_TO_POINTER(runs_script));
}
