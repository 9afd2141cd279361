#include "query/wrappers.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

// clang-format off
static const char *const ALLOCATORS[] = {
    "malloc", "calloc", "realloc", "reallocarray", "memalign", "posix_memalign", "aligned_alloc", "valloc", "pvalloc",
    "mallocx", "rallocx", "xallocx", "operator new", "operator new[]",
    "__libc_*alloc", "__libc_reallocarray", "__libc_memalign", "__GI___libc_*alloc", "__GI___libc_reallocarray",
    "je_*alloc", "je_*allocx", "tc_*alloc", "tc_new*", "mi_*alloc", "mi_*alloc_aligned", "mi_new*",
    /* The stacks of jemalloc's and tcmalloc's own profilers start inside them. */
    "prof_backtrace*", "prof_tctx_create", "prof_alloc_prep", "je_prof_*", "je_malloc_default", "malloc_default",
    "_rjem_*", "imalloc", "imalloc_*", "irallocx_prof", "do_rallocx", "newImpl<*", "fallback_impl<*", "tcmalloc::*",
    "MallocHook::*",
    NULL};

/* Only the frames between a stack's leaf and its first other function are tested, so a library can be listed whole. */
static const char *const WRAPPERS[] = {
    /* libc */
    "strdup", "strndup", "wcsdup", "__strdup", "__strndup", "__GI___strdup", "__GI___strndup", "asprintf", "vasprintf",
    "*_asprintf", "*_vasprintf", "__asprintf_chk", "__vasprintf_chk", "__vasprintf_internal",
    /* gnulib, libiberty, git, bash */
    "xmalloc", "xcalloc", "xrealloc", "xreallocarray", "xzalloc", "xnmalloc", "xnrealloc", "x2realloc", "x2nrealloc",
    "xpalloc", "xmallocz", "xmemdup", "xmemdupz", "xstrdup", "xstrndup", "xasprintf", "do_xmalloc", "sh_xmalloc",
    "sh_xrealloc", "rpl_*alloc",
    /* C++: allocators, containers, strings and smart pointers. `std::` is Rust's too. */
    "std::*", "__gnu_cxx::*", "__cxa_allocate_exception",
    "absl::*", "boost::container::*", "boost::unordered::*", "google::protobuf::Arena::*",
    "google::protobuf::internal::*Arena*", "google::protobuf::internal::AllocateMemory",
    /* Rust */
    "alloc::*", "<alloc::*", "<* as alloc::*", "core::*", "<core::*", "<std::*", "hashbrown::*", "<hashbrown::*",
    "__rust_*alloc*", "__rdl_*", "__rg_*", "__rustc::__r*alloc*", "<dhat::Alloc as *", "dhat::*",
    /* Rust's built-in types, whose methods have no crate in their names */
    "<[*", "<* as <[*", "<str>::*", "<str as *", "<&* as core::*", "<char as core::*", "<bool as core::*",
    "<?8 as core::*", "<?16 as core::*", "<?32 as core::*", "<?64 as core::*", "<?128 as core::*", "<?size as core::*",
    /* Redis */
    "zmalloc*", "zcalloc*", "zrealloc*", "ztrymalloc*", "ztrycalloc*", "ztryrealloc*", "zstrdup", "_sdsnewlen",
    "sdsnewlen", "sdstrynewlen", "sdsnew", "sdsempty", "sdsdup", "sdsMakeRoomFor*", "_sdsMakeRoomFor", "RM_*lloc", "RM_Strdup",
    /* SQLite */
    "sqlite3MemMalloc", "sqlite3MemRealloc", "sqlite3Malloc", "sqlite3MallocZero", "sqlite3Realloc", "sqlite3_malloc*",
    "sqlite3_realloc*", "sqlite3DbMalloc*", "sqlite3DbRealloc*", "sqlite3DbStr*Dup", "mallocWithAlarm",
    "dbMallocRawFinish", "dbReallocFinish", "sqlite3PageMalloc",
    /* CPython */
    "PyMem_*", "_PyMem_*", "PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc", "_PyObject_Malloc",
    "_PyObject_Calloc", "_PyObject_Realloc",
    /* GLib */
    "g_malloc*", "g_try_malloc*", "g_realloc*", "g_try_realloc*", "g_aligned_alloc*", "g_slice_alloc*", "g_memdup*",
    "g_strdup*", "g_strndup",
    /* nginx */
    "ngx_alloc", "ngx_calloc", "ngx_memalign", "ngx_palloc*", "ngx_pcalloc", "ngx_pnalloc", "ngx_pmemalign",
    "ngx_create_pool", "ngx_pstrdup",
    /* Perl, HotSpot */
    "Perl_safesys*alloc", "os::malloc", "os::realloc", "os::strdup*", "AllocateHeap", "ReallocateHeap",
    "ChunkPool::allocate", "ResourceObj::operator new*", "CHeapObj<*>::operator new*",
    /* OpenSSL, libuv, node, V8, zlib */
    "CRYPTO_*alloc", "CRYPTO_strdup", "CRYPTO_strndup", "CRYPTO_memdup", "uv__*alloc", "uv__reallocf", "uv__strdup",
    "node::Unchecked*alloc<*", "v8::internal::Malloced::operator new", "v8::internal::Alloc*WithRetry", "zcalloc",
    "v8::internal::AccountingAllocator::*", "v8::internal::Zone::*", "Cr_z_zcalloc",
    NULL};

/* These run the program's own code. Without debug information, that code is inlined into them unseen. */
static const char *const CALLERS_OF_USER_CODE[] = {
    "std::thread::*", "std::_Function_handler<*>::_M_invoke", "std::rt::*", "std::panicking::try*",
    "std::once_flag::*", "absl::*Invoke*", "absl::*CallOnce*",
    "core::ops::function::*", "*::__rust_begin_short_backtrace",
    NULL};
// clang-format on

static bool matches_any(const char *const *patterns, const char *function) {
    /* Compiling a pattern costs far more than ruling it out by its plain beginning. */
    for (; patterns && *patterns; patterns++)
        if (strncmp(*patterns, function, strcspn(*patterns, "*?")) == 0 && g_pattern_match_simple(*patterns, function))
            return true;
    return false;
}

hf_role hf_role_of(const char *function, const char *const *more_wrappers) {
    if (matches_any(ALLOCATORS, function)) return HF_ROLE_ALLOCATOR;
    const bool is_known = matches_any(WRAPPERS, function) && !matches_any(CALLERS_OF_USER_CODE, function);
    return is_known || matches_any(more_wrappers, function) ? HF_ROLE_WRAPPER : HF_ROLE_SITE;
}
