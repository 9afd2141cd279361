/* The sampler of heaps other than malloc's. They share one, since it has no memory of what came before. */
#pragma once

#include "probe/sampler.h"

extern HF_HIDDEN HF_THREAD_LOCAL hf_sampler hf_thread_heap_sampler;
