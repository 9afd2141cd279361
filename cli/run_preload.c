/* The loader splits LD_PRELOAD at spaces and colons and expands $NAME, and has no way to quote them. LD_LIBRARY_PATH
 * would change which other libraries the command loads, so such a directory is named through a symbolic link. The link
 * stays, since what the command starts may outlive it. */
#include "cli/run.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char SPECIAL[] = " :$";

/* Whoever can replace the link can run code in the command. */
static hf_status check_private(const char *directory, hf_error *error) {
    struct stat status;
    if (stat(directory, &status) != 0) return hf_fail(error, HF_ERR_IO, "%s: %s", directory, g_strerror(errno));
    if (status.st_uid == geteuid() && !(status.st_mode & S_IWOTH)) return HF_OK;
    return hf_fail(error, HF_ERR_MISMATCH, "another user may write to %s", directory);
}

static hf_status make_link(const char *link, const char *target, hf_error *error) {
    g_autofree char *links = g_path_get_dirname(link);
    g_autofree char *parent = g_path_get_dirname(links);
    if (strpbrk(link, SPECIAL)) return hf_fail(error, HF_ERR_MALFORMED, "%s has one too", parent);
    if (g_mkdir_with_parents(parent, 0700) != 0) return hf_fail(error, HF_ERR_IO, "%s: %s", parent, g_strerror(errno));
    hf_status status = check_private(parent, error);
    if (status) return status;
    if (g_mkdir_with_parents(links, 0700) != 0) return hf_fail(error, HF_ERR_IO, "%s: %s", links, g_strerror(errno));
    if ((status = check_private(links, error))) return status;
    if (symlink(target, link) == 0) return HF_OK;
    const int cause = errno;
    g_autofree char *existing = g_file_read_link(link, NULL);
    return g_strcmp0(existing, target) == 0 ? HF_OK : hf_fail(error, HF_ERR_IO, "%s: %s", link, g_strerror(cause));
}

hf_status hf_run_preload_path(char **out, const char *library, hf_error *error) {
    if (!strpbrk(library, SPECIAL)) {
        *out = g_strdup(library);
        return HF_OK;
    }
    /* A link to the directory, so that the agent still finds the uplink in ../bin. */
    g_autofree char *directory = g_path_get_dirname(library);
    g_autofree char *name = g_path_get_basename(library);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, directory, -1);
    g_autofree char *link = g_strdup_printf("%s/heapfleet/lib-%.16s", g_get_user_runtime_dir(), digest);
    hf_error why;
    const hf_status status = make_link(link, directory, &why);
    if (status)
        return hf_fail(error, status,
                       "the agent's path has a space, a colon or a $, so LD_PRELOAD needs a link to it; set "
                       "XDG_RUNTIME_DIR to a directory of your own with none of those (%s)",
                       why.message);
    *out = g_build_filename(link, name, NULL);
    return HF_OK;
}
