/* Bits of Context.attention. Assembly reads them too. */
#pragma once

#define ATTENTION_PREEMPT 1
#define ATTENTION_SIGNAL 2
/* Either of these stops a return to the program. */
#define ATTENTION_URGENT 3
/* With any bit set, a patched site takes the road of a trapped call. These do only that. */
#define ATTENTION_SMALL_STACK 4
#define ATTENTION_WHOLE_STATE 8
#define ATTENTION_UNMANAGED 16
