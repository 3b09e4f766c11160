/* glibc runs these handlers at longjmp as well as at cancellation, unlike pthread_cleanup_push's.
 */
#pragma once

#include <pthread.h>

void cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *),
                  void *) __asm__("_pthread_cleanup_push");
void cleanup_pop(struct _pthread_cleanup_buffer *, int) __asm__("_pthread_cleanup_pop");
