"""C's keywords, with GNU and Microsoft spellings."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


BASIC = _set("""void char short int long float double signed unsigned _Bool _Complex __complex__ __signed__ __signed
    __int128 __int64 _Float16 _Float32 _Float64 _Float128 __float128 __fp16 __auto_type""")
CONST = _set("const __const __const__ constexpr")
VOLATILE = _set("volatile __volatile __volatile__ _Atomic")
RESTRICT = _set("restrict __restrict __restrict__")
QUALIFIERS = CONST | VOLATILE | RESTRICT | _set("_Nonnull _Nullable __cdecl __stdcall __fastcall")
STORAGE = _set("""typedef extern static auto register inline __inline __inline__ __forceinline _Noreturn _Thread_local
    __thread __extension__ __label__""")
TAGS = _set("struct union enum")
TYPEOF = _set("typeof __typeof __typeof__ typeof_unqual")
ATTRIBUTES = _set("__attribute__ __attribute __declspec _Alignas alignas")
ASSEMBLY = _set("asm __asm __asm__")
ASSERTIONS = _set("_Static_assert static_assert")
ALIGNOF = _set("_Alignof alignof __alignof __alignof__")
TYPE_STARTS = BASIC | TAGS | TYPEOF
SPECIFIERS = TYPE_STARTS | QUALIFIERS | STORAGE | ATTRIBUTES
STATEMENTS = _set("if else for while do switch case default goto break continue return")
LOCAL_JUMPS = _set("goto break continue")
JUMPS = LOCAL_JUMPS | _set("return case default")
SPECIAL_FORMS = _set("""_Generic __builtin_va_arg __builtin_offsetof __builtin_types_compatible_p __builtin_choose_expr
    __builtin_convertvector""")
"""They look like calls, but take types or evaluate only some operands."""
PREFIXES = _set("__extension__ __real__ __imag__ __real __imag")
ALL = SPECIFIERS | STATEMENTS | ASSEMBLY | ASSERTIONS | ALIGNOF | SPECIAL_FORMS | PREFIXES | {"sizeof"}
