"""What the C library's functions read and write."""

from dataclasses import replace

from fuselens import ir
from fuselens.analysis.context import ANY_COUNT, READS_ANYTHING, WRITES_ANYTHING, Count, Effect, Failure, Summary, Trait

EVERY_ARGUMENT = -2
"""A position that stands for all pointer arguments, however many there are."""
PLAIN_STREAM, ANY_STREAM = -3, -4
"""These stand in for a stream's position. The first is known to be on a file or a terminal, and the second is not."""

WRITES_WORLD = Effect(True, "world")
MAY_HANG = Effect(False, "world")
"""The effect of code that may not end. It keeps its place among input and output, and other code may pass it."""
_READS_ARGUMENTS = Effect(False, "parameter", EVERY_ARGUMENT)

CONSTANT = Summary(frozenset())
PURE = Summary(frozenset({READS_ANYTHING, _READS_ARGUMENTS}))
UNKNOWN_CALL = Summary(
    frozenset({READS_ANYTHING, WRITES_ANYTHING, WRITES_WORLD}), frozenset({EVERY_ARGUMENT}), returns=False
)

_PARTIAL_MATHS = "acos acosh asin cos fmod remainder sin sqrt tan"
"""The functions whose only error is an argument outside their domain."""
_UNBOUNDED_MATHS = "asinh atan cabs cosh erf erfc exp exp2 exp10 expm1 fdim hypot ldexp nextafter scalbn sinh tanh"
"""The functions whose only error is a result out of range."""
_OTHER_MATHS = """atan2 atanh fma ilogb llrint llround log log10 log1p log2 logb lrint lround pow tgamma carg ccos cexp
clog cpow csin csqrt"""
_FAULTLESS_MATHS = "cbrt ceil copysign fabs floor fmax fmin nearbyint rint round trunc cimag conj creal"
"""The functions that have no error to report."""
_INTEGER = """abs labs llabs isnan isinf isfinite isnormal signbit fpclassify isalnum isalpha isdigit islower isprint
ispunct isspace isupper isxdigit tolower toupper"""
_BUILT_IN = "expect clz clzl clzll ctz ctzl ctzll popcount popcountl popcountll bswap16 bswap32 bswap64"
"""Without their prefix these are names that any program may give its own functions."""


def _writes(*positions: int, single: bool = False) -> set[Effect]:
    return {Effect(True, "parameter", position, single=single) for position in positions}


def _reads(*positions: int) -> set[Effect]:
    return {Effect(False, "parameter", position) for position in positions}


def _precisions(names: str) -> str:
    return " ".join(name + suffix for name in names.split() for suffix in ("", "f", "l"))


def _bytes(effects: set[Effect], count: Count = ANY_COUNT) -> frozenset[Effect]:
    return frozenset(replace(effect, extent=count) for effect in effects)


def _on_stream(position: int, *effects: Effect) -> Summary:
    return Summary(frozenset({WRITES_WORLD, *effects}), traits=Trait.MAY_FAIL, streams=frozenset({position}))


_THIRD = Count(2, 1)
_ANY_ERROR = Trait.SETS_ERRNO | Trait.DOMAIN_ERROR | Trait.RANGE_ERROR
_COMPUTES, _CONVERTS = _ANY_ERROR | Trait.FLOATS, frozenset(_reads(0) | _writes(1, single=True))
_GROUPS: list[tuple[str, Summary]] = [
    (_precisions(_PARTIAL_MATHS), Summary(frozenset(), traits=_COMPUTES & ~Trait.RANGE_ERROR)),
    (_precisions(_UNBOUNDED_MATHS), Summary(frozenset(), traits=_COMPUTES & ~Trait.DOMAIN_ERROR)),
    (_precisions(_OTHER_MATHS), Summary(frozenset(), traits=_COMPUTES)),
    (_precisions(_FAULTLESS_MATHS), Summary(frozenset(), traits=Trait.FLOATS)),
    (_INTEGER, CONSTANT),
    (" ".join(f"__builtin_{name}" for name in _BUILT_IN.split()), CONSTANT),
    (_precisions("frexp modf"), Summary(frozenset(_writes(1, single=True)), traits=Trait.FLOATS)),
    ("sincos sincosf", Summary(frozenset(_writes(1, 2, single=True)), traits=_COMPUTES)),
    ("memset", Summary(_bytes(_writes(0), _THIRD))),
    ("bzero", Summary(_bytes(_writes(0), Count(1, 1)))),
    ("memcpy memmove", Summary(_bytes(_writes(0) | _reads(1), _THIRD))),
    ("memcmp", Summary(_bytes(_reads(0, 1), _THIRD))),
    ("memchr", Summary(_bytes(_reads(0), _THIRD), frozenset({0}))),
    ("strncpy", Summary(_bytes(_writes(0), _THIRD) | _reads(1))),
    ("strcpy", Summary(frozenset(_writes(0) | _reads(1)))),
    ("strcat strncat", Summary(frozenset({*_writes(0), _READS_ARGUMENTS}))),
    ("sprintf snprintf", Summary(frozenset({*_writes(0), _READS_ARGUMENTS}), traits=Trait.MAY_FAIL)),
    ("strcmp strncmp strlen strspn strcspn", Summary(frozenset({_READS_ARGUMENTS}))),
    ("atoi atol atof", Summary(frozenset({_READS_ARGUMENTS}), traits=Trait.MAY_FAIL)),
    ("strtol strtoul strtoll strtoull", Summary(_CONVERTS, frozenset({0}), traits=_ANY_ERROR)),
    ("strtod strtof strtold", Summary(_CONVERTS, frozenset({0}), traits=_COMPUTES)),
    ("strchr strrchr strstr", Summary(frozenset({_READS_ARGUMENTS}), frozenset({0}))),
    ("malloc calloc aligned_alloc", Summary(frozenset(), allocates=True, traits=Trait.MAY_FAIL)),
    ("alloca", Summary(frozenset(), allocates=True)),
    ("strdup", Summary(frozenset(_reads(0)), allocates=True, traits=Trait.MAY_FAIL)),
    ("realloc", Summary(frozenset(_reads(0) | _writes(0)), allocates=True, traits=Trait.MAY_FAIL)),
    ("free", Summary(frozenset(_writes(0)), traits=Trait.MAY_FAIL)),
    ("fopen", Summary(frozenset({WRITES_WORLD, _READS_ARGUMENTS}), traits=Trait.MAY_FAIL)),
    ("printf puts perror putchar getchar", _on_stream(PLAIN_STREAM, _READS_ARGUMENTS)),
    ("fprintf", _on_stream(0, _READS_ARGUMENTS)),
    ("fputs", _on_stream(1, *_reads(0))),
    ("fwrite", _on_stream(3, *_bytes(_reads(0)))),
    ("putc fputc", _on_stream(1)),
    ("getc fgetc feof ferror fflush fclose fseek ftell rewind", _on_stream(0)),
    ("scanf", _on_stream(PLAIN_STREAM, _READS_ARGUMENTS, *_writes(EVERY_ARGUMENT))),
    ("fscanf", _on_stream(0, _READS_ARGUMENTS, *_writes(EVERY_ARGUMENT))),
    ("fgets", _on_stream(2, *_reads(0), *_writes(0))),
    ("fread", _on_stream(3, *_bytes(_reads(0) | _writes(0)))),
    ("sscanf", Summary(frozenset({WRITES_WORLD, _READS_ARGUMENTS, *_writes(EVERY_ARGUMENT)}), traits=Trait.MAY_FAIL)),
    (
        "rand srand random drand48 omp_get_thread_num omp_get_num_threads omp_get_max_threads",
        Summary(frozenset({WRITES_WORLD})),
    ),
    (
        "clock omp_get_wtime time gettimeofday clock_gettime",
        Summary(frozenset({WRITES_WORLD, *_writes(EVERY_ARGUMENT)}), timed=True),
    ),
    (
        "abort __assert_fail _Exit __builtin_trap __builtin_unreachable",
        Summary(frozenset({WRITES_WORLD}), returns=False),
    ),
    ("assert", Summary(frozenset({WRITES_WORLD}), returns=False, failures=Failure.ASSERTION)),
    ("exit", Summary(frozenset({WRITES_WORLD, READS_ANYTHING}), returns=False)),
]
_SUMMARIES = {name: summary for names, summary in _GROUPS for name in names.split()}

BYTE_COUNTED = frozenset({"memset", "memcpy", "memmove", "memcmp"})
"""The functions whose last argument is the number of bytes that they touch."""
TOUCH_EVERY_BYTE = frozenset({"memset", "memcpy", "memmove"})
STORE_A_RESULT = frozenset(_precisions("frexp modf sincos").split())
"""The functions that always store through their pointers."""
RETURNS_FIRST_ARGUMENT = frozenset({"memset", "memcpy", "memmove", "strcpy", "strncpy", "strcat", "strncat", "fgets"})


def library_name(name: str) -> str:
    return name.removeprefix("__builtin_")


def is_standard(function: ir.Symbol) -> bool:
    """Whether the library or the compiler gives the function, whatever the file defines."""
    return not function.attributes.isdisjoint(("library", "intrinsic")) or function.name.startswith("__builtin_")


def intrinsic_of(node: ir.Node) -> ir.Intrinsic | None:
    callee = node.function if isinstance(node, ir.Call) else None
    return ir.intrinsic(callee.name) if callee and "intrinsic" in callee.attributes else None


def _intrinsic_summary(known: ir.Intrinsic) -> Summary:
    traits, transfer = Trait.FLOATS if known.floats else Trait.NONE, known.transfer
    if transfer is None or transfer.bytes == 0:
        return Summary(frozenset(), traits=traits)
    count = ANY_COUNT if transfer.bytes is None else Count(-1, transfer.bytes)
    return Summary(frozenset({Effect(transfer.writes, "parameter", transfer.position, extent=count)}))


def advances(name: str) -> bool:
    """Whether a library function may give another result each time, as `rand` and `getchar` do."""
    return name in _SUMMARIES and WRITES_WORLD in _SUMMARIES[name].effects


def declared_summary(name: str, attributes: frozenset[str]) -> Summary:
    """The summary of a function whose body is not in sight."""
    if "intrinsic" in attributes and (intrinsic := ir.intrinsic(name)):
        return _intrinsic_summary(intrinsic)
    if "namesake" not in attributes and (known := _SUMMARIES.get(name) or _SUMMARIES.get(library_name(name))):
        return known
    if "noreturn" in attributes:
        return UNKNOWN_CALL
    if "const" in attributes:
        return CONSTANT
    if "pure" in attributes:
        return PURE
    if "malloc" in attributes:
        return Summary(UNKNOWN_CALL.effects, UNKNOWN_CALL.captures, allocates=True, returns=False)
    return UNKNOWN_CALL
