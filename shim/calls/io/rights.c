#include "shim/calls/io/rights.h"

#include "shim/base/user_memory.h"

int rights_find_last(const struct msghdr *message)
{
    const char *control = message->msg_control;
    struct cmsghdr header;
    int last = -1;
    for (size_t at = 0; at + sizeof header <= message->msg_controllen;
         at += CMSG_ALIGN(header.cmsg_len)) {
        if (COPY_IN(header, control + at) || header.cmsg_len < sizeof header ||
            header.cmsg_len > message->msg_controllen)
            break;
        size_t count = (header.cmsg_len - sizeof header) / sizeof last;
        if (header.cmsg_level == SOL_SOCKET && header.cmsg_type == SCM_RIGHTS && count)
            COPY_IN(last, control + at + sizeof header + (count - 1) * sizeof last);
    }
    return last;
}

bool rights_are_all_control(const struct msghdr *message)
{
    struct cmsghdr first;
    return !message->msg_controllen ||
           (!COPY_IN(first, message->msg_control) && first.cmsg_level == SOL_SOCKET &&
            first.cmsg_type == SCM_RIGHTS && CMSG_ALIGN(first.cmsg_len) >= message->msg_controllen);
}
