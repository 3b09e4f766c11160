/* Turning weft on. */
#pragma once

/* Call before the program makes a thread. Does nothing once the matter is settled. */
void activate(void);
