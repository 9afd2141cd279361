/* What a token allows, and what a route needs. An admin may do everything. */
#pragma once

typedef enum { HF_ROLE_ADMIN, HF_ROLE_READ, HF_ROLE_PUSH, HF_ROLE_NONE } hf_role;
