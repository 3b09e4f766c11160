/* WEFT_SCHEDTRACE: a line about the scheduler at every interval. */
#pragma once

/* On a G, at activation. An interval of 0 means no lines. */
void schedtrace_start(unsigned interval_ms);
