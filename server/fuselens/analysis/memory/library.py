"""What the C library's functions read and write."""

from fuselens.analysis.context import WRITES_ANYTHING, Effect, Summary

EVERY_ARGUMENT = -2
"""As a position: all pointer arguments, however many there are."""

_WORLD = Effect(True, "world")
_READS_ARGUMENTS = Effect(False, "parameter", EVERY_ARGUMENT)

CONSTANT = Summary(frozenset())
PURE = Summary(frozenset({Effect(False, "anything"), _READS_ARGUMENTS}))
UNKNOWN_CALL = Summary(
    frozenset({Effect(False, "anything"), WRITES_ANYTHING, _WORLD}), frozenset({EVERY_ARGUMENT}), returns=False
)

_MATHS = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1 fabs fdim
floor fma fmax fmin fmod hypot ilogb ldexp llrint llround log log10 log1p log2 logb lrint lround nearbyint nextafter pow
remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc cabs carg ccos cexp cimag clog conj cpow creal csin
csqrt"""
_INTEGER = """abs labs llabs isnan isinf isfinite isnormal signbit fpclassify isalnum isalpha isdigit islower isprint
ispunct isspace isupper isxdigit tolower toupper"""
_BUILT_IN = "expect clz clzl clzll ctz ctzl ctzll popcount popcountl popcountll bswap16 bswap32 bswap64"
"""Without their prefix these are names that any program may give its own functions."""


def _writes(*positions: int, single: bool = False) -> set[Effect]:
    return {Effect(True, "parameter", position, single=single) for position in positions}


def _reads(*positions: int) -> set[Effect]:
    return {Effect(False, "parameter", position) for position in positions}


_GROUPS: list[tuple[str, Summary]] = [
    (" ".join(name + suffix for name in _MATHS.split() for suffix in ("", "f", "l")), CONSTANT),
    (_INTEGER, CONSTANT),
    (" ".join(f"__builtin_{name}" for name in _BUILT_IN.split()), CONSTANT),
    ("frexp frexpf frexpl modf modff modfl", Summary(frozenset(_writes(1, single=True)))),
    ("sincos sincosf", Summary(frozenset(_writes(1, 2, single=True)))),
    ("memset bzero", Summary(frozenset(_writes(0)))),
    ("memcpy memmove strcpy strncpy", Summary(frozenset(_writes(0) | _reads(1)))),
    ("strcat strncat sprintf snprintf", Summary(frozenset({*_writes(0), _READS_ARGUMENTS}))),
    ("memcmp strcmp strncmp strlen strspn strcspn atoi atol atof", Summary(frozenset({_READS_ARGUMENTS}))),
    ("memchr strchr strrchr strstr", Summary(frozenset({_READS_ARGUMENTS}), frozenset({0}))),
    ("malloc calloc aligned_alloc alloca", Summary(frozenset(), allocates=True)),
    ("strdup", Summary(frozenset(_reads(0)), allocates=True)),
    ("realloc", Summary(frozenset(_reads(0) | _writes(0)), allocates=True)),
    ("free", Summary(frozenset(_writes(0)))),
    ("printf fprintf puts fputs fwrite perror fopen", Summary(frozenset({_WORLD, _READS_ARGUMENTS}))),
    (
        "putchar putc fputc getchar getc fgetc feof ferror fflush fclose fseek ftell rewind rand srand random drand48 "
        "omp_get_thread_num omp_get_num_threads omp_get_max_threads",
        Summary(frozenset({_WORLD})),
    ),
    ("scanf fscanf sscanf fread fgets", Summary(frozenset({_WORLD, _READS_ARGUMENTS, *_writes(EVERY_ARGUMENT)}))),
    (
        "clock omp_get_wtime time gettimeofday clock_gettime",
        Summary(frozenset({_WORLD, *_writes(EVERY_ARGUMENT)}), timed=True),
    ),
    (
        "abort assert __assert_fail _Exit __builtin_trap __builtin_unreachable",
        Summary(frozenset({_WORLD}), returns=False),
    ),
    ("exit", Summary(frozenset({_WORLD, Effect(False, "anything")}), returns=False)),
]
_SUMMARIES = {name: summary for names, summary in _GROUPS for name in names.split()}

BYTE_COUNTED = frozenset({"memset", "memcpy", "memmove", "memcmp"})
"""Their last argument is the number of bytes that they touch."""
RETURNS_FIRST_ARGUMENT = frozenset({"memset", "memcpy", "memmove", "strcpy", "strncpy", "strcat", "strncat", "fgets"})


def library_name(name: str) -> str:
    return name.removeprefix("__builtin_")


def declared_summary(name: str, attributes: frozenset[str]) -> Summary:
    """Of a function whose body is not in sight."""
    if "namesake" not in attributes and (known := _SUMMARIES.get(name) or _SUMMARIES.get(library_name(name))):
        return known
    if "const" in attributes:
        return CONSTANT
    if "pure" in attributes:
        return PURE
    if "malloc" in attributes:
        return Summary(UNKNOWN_CALL.effects, UNKNOWN_CALL.captures, allocates=True, returns=False)
    return UNKNOWN_CALL
