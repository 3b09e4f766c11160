/* `weft run --no-children` ends LD_PRELOAD with libweft.so and this library, which takes both out
 * again once they are loaded. Starting the program through `ld.so --preload` would also do that,
 * but would change its name and /proc/self/exe. */
#include <stdlib.h>
#include <string.h>

static __attribute__((constructor)) void leave_preload(void)
{
    char *list = getenv("LD_PRELOAD");
    char *own = list ? strrchr(list, ':') : NULL;
    if (!own || !strstr(own, "/libweft-alone.so"))
        return;
    char *weft = memrchr(list, ':', own - list);
    if (weft)
        memset(weft, 0, strlen(weft));
    else
        unsetenv("LD_PRELOAD");
}
