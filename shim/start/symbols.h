/* Finds a function in one loaded object. dlopen would do, but it calls malloc, and an allocator may
 * start a thread the first time that it is called. */
#pragma once

/* `soname` is the object's file name without its directory. Returns NULL if there is no such one.
 */
void *symbol_find(const char *soname, const char *name);
