/* A file of tokens, read alike by the server and its clients: one a line, with blank lines and # comments, in UTF-8 or
 * in UTF-16 with a byte order mark. */
#pragma once

#include <glib.h>

#include "base/status.h"

enum { HF_MAX_TOKEN_FILE_BYTES = 256 << 10 };

/* At least one token, to release with g_strfreev. The error never quotes the file's content.
 * HF_ERR_IO: it cannot be read. HF_ERR_LIMIT: it is too large. HF_ERR_MALFORMED: it has no token, or a line that is
 * not one word of visible ASCII characters. */
hf_status hf_token_file_read(GStrv *out, const char *path, hf_error *error);
/* The whole text, for a secret of another form, to release with g_free. It fails likewise. */
hf_status hf_secret_file_read(char **out, const char *path, hf_error *error);
