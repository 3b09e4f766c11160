/* WEFT_TRACE: moves the runtime's events to the trace file. On a G. */
#pragma once

/* At activation, once the scheduler runs. Does nothing unless the file is open. */
void timeline_start(void);

/* Writes what has been recorded: before an exec, which may fail, and at the process's end. */
void timeline_flush(void);
void timeline_finish(void);
