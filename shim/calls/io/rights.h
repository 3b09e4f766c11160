/* Descriptors that a message passes with SCM_RIGHTS. On a G. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* The last of them, which in a message that was received is the highest; or -1 if it has none. */
int rights_find_last(const struct msghdr *message);

/* Whether the message has no control data other than one list of descriptors. */
bool rights_are_all_control(const struct msghdr *message);
