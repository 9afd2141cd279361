/* Functions that put one frame of a given shape on the stack and call `next(argument)` from it. */
#pragma once

typedef void callback(void *argument);
typedef void frame_maker(callback *next, void *argument);

frame_maker plain_frame, twin_frame, huge_frame, realigned_frame;
/* Its size varies with `size_bytes`, so it is found through the frame pointer. */
void dynamic_frame(callback *next, void *argument, unsigned long size_bytes);

#if defined(__x86_64__)
/* Rightly described, in unusual ways. */
frame_maker rbx_based_frame, expression_frame, fp_clobbering_frame, last_frame;
/* Described wrongly, or not at all. */
frame_maker undescribed_frame, oversized_frame, null_expression_frame, motionless_frame;
/* Claims to be found through the frame pointer, which it sets to `fp`. */
void wild_fp_frame(callback *next, void *argument, unsigned long fp);
#endif
