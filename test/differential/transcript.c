/* Each actor keeps its notes until the step ends, so their order does not depend on who ran first.
 */
#include "differential.h"

#include <stdarg.h>

static FILE *followed;
static char expected[ACTORS * sizeof actors->notes];
static long expected_count;
static atomic_long count;

void note(const char *format, ...)
{
    int saved = errno;
    char text[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t used = strlen(self->notes), room = sizeof self->notes - used;
    CHECK_LT(snprintf(self->notes + used, room, "  T%td %s\n", self - actors, text), room);
    count++;
    errno = saved;
}

long note_result(long result)
{
    if (result == -1)
        note_error(errno);
    else
        note("= %ld", result);
    return result;
}

int note_error(int error)
{
    note("= %s", error ? strerrorname_np(error) : "0");
    return error;
}

void transcript_follow(const char *path)
{
    CHECK(path || !under_weft());
    if (path) {
        followed = fopen(path, "r");
        CHECK(followed);
        CHECK(fgets(expected, sizeof expected, followed)); /* The first heading. */
    }
}

bool transcript_lacks_notes(void)
{
    return count < expected_count;
}

void transcript_begin_step(long step)
{
    dprintf(STDOUT_FILENO, "step %ld\n", step);
    count = expected_count = 0;
    char *end = expected;
    while (followed && fgets(end, expected + sizeof expected - end, followed) && *end == ' ') {
        end += strlen(end);
        expected_count++;
    }
    *end = 0;
}

/* Stops at the first difference, after which the two runs would make different moves. */
void transcript_end_step(void)
{
    static char seen[sizeof expected];
    char *end = seen;
    FOR_EACH_ACTOR (actor) {
        end = stpcpy(end, actor->notes);
        actor->notes[0] = 0;
    }
    dprintf(STDOUT_FILENO, "%s", seen);
    if (followed && strcmp(seen, expected) != 0)
        _exit(1);
}
