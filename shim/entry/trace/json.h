/* The text of a trace, in Chrome's JSON format. Callable anywhere. */
#pragma once

#include "runtime/view.h"
#include "shim/base/text.h"

/* No call adds more than this. */
enum { JSON_PIECE_MAX = 768 };

/* A head, any number of tracks and events, and a tail make a whole document. A track `p` is a P's
 * index, or TRACE_OUTSIDE plus an M's number. */
void json_add_head(Text *text, int pid, const char process_name[16]);
void json_add_track(Text *text, int pid, unsigned p);
void json_add_event(Text *text, int pid, unsigned p, const TraceEvent *event);
void json_add_tail(Text *text, uint64_t dropped);

/* A thread's name, without quotes. A byte that is no part of valid UTF-8 reads as \xNN. */
void json_add_name(Text *text, const char name[16]);
