/* Waits on a descriptor, and how they outlive its closing. On a G. */
#pragma once

#include "shim/core/call/call.h"
#include "shim/core/files/files.h"

/* Keeps the descriptor from being closed, for a moment. Returns false if that is under way. */
bool files_hold(File *file);
void files_release(File *file);

/* Joins a File's waits. Returns false if it cannot, or if the File, unless it is held, has changed
 * since `generation`. */
bool files_join(File *file, PollWait *wait, bool is_held, uint32_t generation, uint32_t edges);
void files_leave(PollWait *wait);

/* Makes a real call that may wait long on the descriptor in its first argument. If weft must cut
 * the call short and make it again, it finds the same file, whatever has become of the number. */
Handler files_call_keeping;

/* The same within a try of `wait`, or with NULL before the call has joined one. */
long files_call_waiting(Call *call, PollWait *wait);

/* The same for splice and its kin, which take two descriptors. */
Handler files_call_keeping_both;

/* For when a call has shown that the number has gone to another file unseen. The second then makes
 * the program's call for real. */
void files_forget(File *file);
long files_call_afresh(Call *call, File *file);

/* Bracket a call that closes the descriptor. Waits on it go on with a duplicate. Pass the second
 * what the first returned. */
uint8_t files_begin_close(File *file);
void files_end_close(File *file, uint8_t reuses);

/* For when the program has run out of descriptors. Returns whether weft has freed a number. */
bool files_make_room(Thread *thread);

/* Call before taking a record lock. Closing a duplicate would release it, so those of regular files
 * are closed now. Their calls go on, unless they must be made again. */
void files_prepare_for_lock(Thread *thread);
