#include "endpoint/token_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static hf_status read_bytes(GString *out, const char *path, hf_error *error) {
    FILE *file = fopen(path, "re");
    if (!file) return hf_fail(error, HF_ERR_IO, "cannot read %s: %s", path, g_strerror(errno));
    char piece[4096];
    while (out->len <= HF_MAX_TOKEN_FILE_BYTES && !feof(file) && !ferror(file))
        g_string_append_len(out, piece, (gssize)fread(piece, 1, sizeof piece, file));
    const int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause) return hf_fail(error, HF_ERR_IO, "cannot read %s: %s", path, g_strerror(cause));
    if (out->len > HF_MAX_TOKEN_FILE_BYTES)
        return hf_fail(error, HF_ERR_LIMIT, "%s is larger than %d KiB", path, HF_MAX_TOKEN_FILE_BYTES >> 10);
    return HF_OK;
}

/* NULL if it is not text. Windows PowerShell's `>` writes UTF-16. */
static char *decode(const GString *bytes) {
    if (g_str_has_prefix(bytes->str, "\xff\xfe") || g_str_has_prefix(bytes->str, "\xfe\xff"))
        return g_convert(bytes->str, (gssize)bytes->len, "UTF-8", "UTF-16", NULL, NULL, NULL);
    return strlen(bytes->str) == bytes->len ? g_strdup(bytes->str) : NULL;
}

/* Cuts the line down to its token, which may be empty. NULL if there is more to it than that and a comment. */
static char *token_of(char *line) {
    /* On any line, since files get joined. */
    char *start = g_strchug(line + (g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0)), *end = start;
    while (*start != '#' && g_ascii_isgraph(*end)) end++;
    const char next = end[strspn(end, " \t")];
    *end = '\0';
    return !next || next == '#' ? start : NULL;
}

hf_status hf_secret_file_read(char **out, const char *path, hf_error *error) {
    g_autoptr(GString) bytes = g_string_new(NULL);
    const hf_status status = read_bytes(bytes, path, error);
    if (status) return status;
    *out = decode(bytes);
    return *out ? HF_OK : hf_fail(error, HF_ERR_MALFORMED, "%s is not a text file", path);
}

hf_status hf_token_file_read(GStrv *out, const char *path, hf_error *error) {
    g_autofree char *text = NULL;
    const hf_status status = hf_secret_file_read(&text, path, error);
    if (status) return status;
    g_auto(GStrv) lines = g_strsplit(text, strchr(text, '\n') ? "\n" : "\r", 0);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **line = lines; *line; line++) {
        const char *token = token_of(g_strchomp(*line));
        if (!token)
            return hf_fail(error, HF_ERR_MALFORMED, "line %td of %s must hold one word of visible ASCII characters",
                           line - lines + 1, path);
        if (*token) g_strv_builder_add(builder, token);
    }
    g_auto(GStrv) tokens = g_strv_builder_end(builder);
    if (!*tokens) return hf_fail(error, HF_ERR_MALFORMED, "%s holds no token", path);
    *out = g_steal_pointer(&tokens);
    return HF_OK;
}
