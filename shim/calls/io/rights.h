/* Descriptors that a message passes with SCM_RIGHTS. On a G. */
#pragma once

#include <sys/socket.h>

/* The last of them, which in a message that was received is the highest; or -1 if it has none. */
int rights_find_last(const struct msghdr *message);
