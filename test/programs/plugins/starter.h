/* A library whose constructor starts a thread and waits until it runs. */
#pragma once

/* Lets that thread finish, and returns its id. */
int starter_finish(void);
/* A thread-local counter, which a library loaded late keeps in dynamic TLS. */
long *starter_counter(void);
