#include "unit.h"

#include "shim/entry/foreign/signature.h"

SUITE(signature);

static char fault[256];
static Signature parsed;

static bool parse(const char *entry)
{
    Text text = TEXT_IN(fault);
    return signature_parse(entry, &parsed, &text);
}

Test(signature, parts_are_read_whatever_the_spacing)
{
    cr_assert(parse(" Draw_2 ( ptr ,uint,\tdouble ) -> long ;next"));
    cr_assert_str_eq(parsed.name, "Draw_2");
    cr_assert_eq(parsed.argument_count, 3);
    cr_assert_str_eq(parsed.arguments[1], "ffi_type_uint32");
    cr_assert_str_eq(parsed.result, "ffi_type_sint64");
    cr_assert(parse("f()->void") && parsed.argument_count == 0);
    cr_assert(parse("dlsymbol( void )->void") && parsed.argument_count == 0);
}

Test(signature, each_fault_is_named)
{
    static const char *const bad[][2] = {
        {"(int)->int", "expected a function's name"},
        {"f", "expected ("},
        {"f(int,)->int", "expected a type"},
        {"f(int;g()->int", "expected , or )"},
        {"f(void,int)->int", "an argument cannot be void"},
        {"f(voids)->int", "voids is not one of the types"},
        {"f(int)", "expected ->"},
        {"f(int)->", "expected a type"},
        {"f(int)->int*", "expected ;"},
        {"vfork()->int", "this function cannot be wrapped"},
        {"pthread_join(ptr,ptr)->int", "this function cannot be wrapped"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect(!parse(bad[i][0]) && strstr(fault, bad[i][1]) == fault, "%s: %s", bad[i][0],
                  fault);
}

static bool parse_sized(int name_length, int argument_count)
{
    char chars[1000];
    Text entry = TEXT_IN(chars);
    while (name_length--)
        text_add(&entry, "f");
    for (int i = 0; i < argument_count; i++)
        text_add(&entry, i ? ",int" : "(int");
    text_add(&entry, ")->int");
    return parse(chars);
}

Test(signature, limits_are_exact)
{
    cr_assert(parse_sized(SIGNATURE_NAME_MAX, SIGNATURE_ARGUMENTS_MAX));
    cr_assert(!parse_sized(SIGNATURE_NAME_MAX + 1, 1));
    cr_assert(!parse_sized(1, SIGNATURE_ARGUMENTS_MAX + 1));
}
