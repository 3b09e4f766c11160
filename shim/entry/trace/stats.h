/* WEFT_STATS. Callable anywhere. */
#pragma once

void stats_enable(void);

/* Prints the statistics once, if they are enabled. */
void stats_print(void);
