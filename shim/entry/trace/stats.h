/* WEFT_STATS. Callable anywhere. */
#pragma once

void stats_set_level(unsigned wanted); /* As WEFT_STATS gives it. */

/* Prints the statistics once, if they are enabled. */
void stats_print(void);
