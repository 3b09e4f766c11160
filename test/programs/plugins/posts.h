#pragma once

/* How often the calling thread has gone through this library's sem_post. */
long count_posts(void);
