/* The settings for starting an uplink: where it is, and the environment that it gets. */
#include "probe/settings.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/modules.h"

#define TOKEN_FILE "HEAPFLEET_TOKEN_FILE"
#define CA_FILE "HEAPFLEET_CA_FILE"
#define BLANKS " \t\r\n"

/* The uplink serves other hosts too and may outlive this one, so it gets only what it needs: how to reach the server,
 * and the options of a sanitized build. A name that ends in _ is a prefix. */
static const char *const PASSED_ON[] = {
    "HEAPFLEET_", "http_proxy=",     "https_proxy=",     "all_proxy=", "no_proxy=",
    "SSL_CERT_",  "CURL_CA_BUNDLE=", "LD_LIBRARY_PATH=", "TMPDIR=",    "G_SLICE=",
    "G_DEBUG=",   "ASAN_OPTIONS=",   "UBSAN_OPTIONS=",
};

static bool is_passed_on(const char *variable) {
    for (size_t i = 0; i < sizeof PASSED_ON / sizeof *PASSED_ON; i++)
        if ((*variable | 0x20) == (*PASSED_ON[i] | 0x20) && !strncasecmp(variable, PASSED_ON[i], strlen(PASSED_ON[i])))
            return true;
    return false;
}

static hf_status copy_environment(const char *token_file, const char *ca_file, hf_error *error) {
    char *text = hf_settings.uplink_environment_text, *end = text + HF_UPLINK_ENVIRONMENT_BYTES;
    size_t count = 0;
    for (char **variable = environ; *variable; variable++) {
        if (!is_passed_on(*variable)) continue;
        /* The uplink runs in /. */
        const char *head = *variable, *tail = "";
        if (strncmp(head, TOKEN_FILE "=", sizeof TOKEN_FILE) == 0) head = TOKEN_FILE "=", tail = token_file;
        if (strncmp(head, CA_FILE "=", sizeof CA_FILE) == 0) head = CA_FILE "=", tail = ca_file;
        if (count == HF_UPLINK_VARIABLES || strlen(head) + strlen(tail) >= (size_t)(end - text))
            return hf_fail(error, HF_ERR_MALFORMED, "the variables for the uplink are over %d, or over %d KiB",
                           HF_UPLINK_VARIABLES, HF_UPLINK_ENVIRONMENT_BYTES >> 10);
        hf_settings.uplink_environment[count++] = text;
        text = stpcpy(stpcpy(text, head), tail) + 1;
    }
    return HF_OK;
}

/* The library is in <prefix>/lib, or one level below that, and the uplink in <prefix>/bin. */
static hf_status find_beside_library(hf_error *error) {
    struct dl_find_object found;
    hf_ledger_module_entry library = {0};
    if (_dl_find_object((void *)find_beside_library, &found) == 0) hf_module_describe(&library, &found);
    const char *slash = strrchr(library.path, '/');
    const int length = slash ? (int)(slash - library.path) : 0;
    for (const char *const *way = (const char *[]){"../bin/", "../../bin/", "", NULL}; *way; way++) {
        snprintf(hf_settings.uplink, sizeof hf_settings.uplink, "%.*s/%sheapfleet-uplink", length, library.path, *way);
        if (access(hf_settings.uplink, X_OK) == 0) return HF_OK;
    }
    return hf_fail(error, HF_ERR_MALFORMED,
                   "there is no %.*s/../bin/heapfleet-uplink: set HEAPFLEET_UPLINK to its path, or to `external`",
                   length, library.path);
}

static hf_status check_access(const char *variable, const char *path, int mode, hf_error *error) {
    struct stat file;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        errno = EISDIR;
    else if (access(path, mode) == 0)
        return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "%s is %.300s, which cannot be %s: %s", variable, path,
                   mode == X_OK ? "run" : "read", hf_errno_text(errno));
}

/* The uplink drops a byte order mark, and the blanks around a token. The value is not shown. */
static hf_status check_token(const char *token, hf_error *error) {
    if (strncmp(token, "\xef\xbb\xbf", 3) == 0) token += 3;
    const char *start = token + strspn(token, BLANKS), *end = start;
    while (*end > ' ' && *end < 0x7f) end++;
    if (end > start && !end[strspn(end, BLANKS)]) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "HEAPFLEET_TOKEN must hold one word of visible ASCII characters");
}

hf_status hf_settings_load_uplink(hf_error *error) {
    char token_file[HF_SPOOL_PATH_BYTES], ca_file[HF_SPOOL_PATH_BYTES];
    hf_status status = hf_setting_path(token_file, TOKEN_FILE, error);
    if (!status) status = hf_setting_path(ca_file, CA_FILE, error);
    if (status) return status;
    hf_settings.destination =
        hf_spool_destination(hf_setting("HEAPFLEET_SERVER"), hf_setting("HEAPFLEET_TOKEN"), token_file);

    const char *uplink = hf_setting("HEAPFLEET_UPLINK");
    if (uplink && strcmp(uplink, "external") == 0) return HF_OK;
    sched_getaffinity(0, sizeof hf_settings.uplink_cpus, &hf_settings.uplink_cpus);
    if (!uplink || strcmp(uplink, "auto") == 0) {
        status = find_beside_library(error);
    } else {
        status = hf_setting_path(hf_settings.uplink, "HEAPFLEET_UPLINK", error);
        if (!status) status = check_access("HEAPFLEET_UPLINK", hf_settings.uplink, X_OK, error);
    }
    /* The uplink has no stderr on which to say so. */
    if (!status && hf_setting("HEAPFLEET_TOKEN")) status = check_token(hf_setting("HEAPFLEET_TOKEN"), error);
    if (!status && *token_file) status = check_access(TOKEN_FILE, token_file, R_OK, error);
    if (!status && *ca_file) status = check_access(CA_FILE, ca_file, R_OK, error);
    return status ? status : copy_environment(token_file, ca_file, error);
}
