/* What a token allows, and what a route needs. An admin may do everything. */
#pragma once

typedef enum { HF_ROLE_ADMIN, HF_ROLE_READ, HF_ROLE_PUSH, HF_ROLE_NONE } hf_role;

enum { HF_TOKEN_ROLES = HF_ROLE_NONE };

/* A bit for each role. */
typedef unsigned hf_roles;

static inline const char *hf_role_name(hf_role role) { return (const char *[]){"admin", "read", "push", "none"}[role]; }

static inline hf_roles hf_roles_allowing(hf_role needed) { return 1U << needed | 1U << HF_ROLE_ADMIN; }
