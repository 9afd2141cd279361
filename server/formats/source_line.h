/* Frames that text formats write as "function (file:line)". */
#pragma once

#include "wire/push.h"

/* Also takes "function (file)", and a name alone. Cuts `text` up, and points into it. */
hf_frame hf_frame_parse(char *text);
