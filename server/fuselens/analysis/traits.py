"""What one function does with `errno`, the floating-point environment and its process."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.context import Trait
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.subject import Subject, own_fact
from fuselens.analysis.tree import nodes_of

_GROUPS = {
    Trait.READS_FLAGS: """fetestexcept fegetexceptflag fegetenv feholdexcept feupdateenv feenableexcept _mm_getcsr
    _MM_GET_EXCEPTION_STATE _MM_SET_EXCEPTION_MASK _statusfp _clearfp fpgetsticky __get_FPSCR __builtin_ia32_stmxcsr
    __builtin_arm_get_fpscr __builtin_aarch64_get_fpsr _FPU_GETSW""",
    Trait.SETS_MODES: """fesetround fesetenv fesetmode feholdexcept feupdateenv feenableexcept fedisableexcept
    _MM_SET_FLUSH_ZERO_MODE _MM_SET_DENORMALS_ZERO_MODE _MM_SET_ROUNDING_MODE _MM_SET_EXCEPTION_MASK _controlfp
    _controlfp_s _control87 _FPU_SETCW fpsetround fpsetprec fpsetmask __set_FPSCR __builtin_ia32_ldmxcsr
    __builtin_arm_set_fpscr __builtin_aarch64_set_fpcr __builtin_set_flt_rounds _mm_setcsr""",
    Trait.FORKS: "fork vfork _Fork forkpty daemon SYS_fork SYS_clone SYS_clone3 __NR_fork __NR_clone CLONE_NEWPID",
    Trait.SETS_LOCALE: "uselocale _configthreadlocale",
    Trait.KEEPS_ERRNO: "__errno_location __errno __error _errno",
    Trait.OPENS_MEMORY: "fmemopen open_memstream open_wmemstream",
    Trait.OPENS_CALLBACKS: "fopencookie funopen fropen fwopen",
}
_NAMED = {trait: frozenset(names.split()) for trait, names in _GROUPS.items()}
TELLING_NAMES = frozenset().union(*_NAMED.values())
CONTROL_REGISTER = re.compile(
    r"mxcsr|fn?(?:ld|st)[cs]w|\bfp(?:cr|sr|scr)\b|\bf(?:csr|[rs]rm|[rs]flags)\b", re.IGNORECASE
)
"""Matches inline assembly that uses the floating-point control register."""
_PRINT_ERRNO = frozenset({"perror", "err", "warn", "verr", "vwarn"})
_FALLIBLE = """fopen fdopen freopen popen tmpfile opendir malloc calloc realloc aligned_alloc strdup open creat read
write close lseek stat fstat mkdir pipe socket fseek ftell fclose fflush"""
_SAY_WHY_THEY_FAIL = frozenset(_FALLIBLE.split())
_ERRNO_FORMAT = re.compile(r"%[-#\d.]*m")


def named_traits(names: frozenset[str]) -> Trait:
    """The traits that these names imply.

    Going by name counts macros, function pointers and code that was not understood too.
    """
    found = Trait.NONE
    for trait, its_names in () if TELLING_NAMES.isdisjoint(names) else _NAMED.items():
        found |= Trait.NONE if its_names.isdisjoint(names) else trait
    return found


@own_fact
def own_traits(subject: Subject) -> Trait:
    """The function's traits, without those of its callees. `READS_ERRNO` comes from `sightings` instead."""
    function = subject.function
    found = named_traits(function.names)
    if found:
        variables = (s.name for s in function.symbols if s.storage not in (ir.Storage.FUNCTION, ir.Storage.UNDECLARED))
        found = named_traits(function.names.difference(variables))
    for node in nodes_of(subject, ir.Opaque, ir.OpaqueExpr):
        if CONTROL_REGISTER.search(function.text_of(node.span)):
            found |= Trait.READS_FLAGS | Trait.SETS_MODES
    if any("FENV_ACCESS ON" in pragma.text for pragma in nodes_of(subject, ir.Pragma)):
        found |= Trait.READS_FLAGS | Trait.SETS_MODES
    if _names_errno(subject) or any(map(prints_errno, nodes_of(subject, ir.Call))):
        found |= Trait.USES_ERRNO
    holders = [parents(subject)[name] for name in _errnos(subject)]
    if any(isinstance(holder, ir.Unary) and holder.operator == "&" for holder in holders):
        found |= Trait.KEEPS_ERRNO
    if any(map(_clears_errno, holders)) and not any(one.reads for one in sightings(subject).values()):
        found |= Trait.CLEARS_ERRNO
    return found | Trait.FLOATS if any(map(computes_floats, nodes_of(subject, *_COMPUTING))) else found


def hides_assembly(subject: Subject) -> bool:
    """Whether a macro writes inline assembly, so that the registers that it sets cannot be read."""
    opaque: list[ir.Opaque | ir.OpaqueExpr] = nodes_of(subject, ir.Opaque, ir.OpaqueExpr)
    assembly = (node for node in opaque if node.cause == "inline assembly")
    return any("asm" not in subject.function.text_of(node.span) for node in assembly)


def _names_errno(subject: Subject) -> bool:
    return not subject.function.names.isdisjoint(("errno", "perror"))


def _errnos(subject: Subject) -> list[ir.Name]:
    return [*filter(is_errno, nodes_of(subject, ir.Name))] if "errno" in subject.function.names else []


def _clears_errno(store: ir.Node) -> bool:
    match store:
        case ir.Assign(operator="", target=target, value=ir.Literal(value=0)):
            return is_errno(target)
    return False


_COMPUTING = (
    *(ir.Binary, ir.Assign, ir.Increment, ir.Call),
    *(ir.Cast, ir.Declarator, ir.Return, ir.Conditional, ir.Initialiser),
)


def computes_floats(node: ir.Node) -> bool:
    """Whether the node itself may round or raise a flag. A conversion can do both; a plain copy does neither."""
    types: list[ir.Type] = []
    match node:
        case ir.Binary(operator=","):
            pass
        case ir.Binary():
            types = [node.left.type, node.right.type]
        case ir.Assign(operator="", type=to, value=value) | ir.Cast(type=to, operand=value):
            types = [] if to == value.type else [to, value.type]
        case ir.Declarator(symbol=symbol, value=ir.Expr() as value):
            types = [] if symbol.type == value.type else [ir.element_type(symbol.type), value.type]
        case ir.Conditional(type=to, then=then, otherwise=otherwise):
            types = [] if to == then.type == otherwise.type else [to]
        case ir.Initialiser(items=items):
            element = ir.element_type(node.type)
            converted = (item for item in items if not isinstance(item, ir.Literal | ir.Initialiser))
            members = element.record.members.values() if isinstance(element, ir.RecordType) else [element]
            targets = [*map(ir.element_type, members)]
            types = [one for item in converted for to in targets if to != item.type for one in (to, item.type)]
        case ir.Assign():
            types = [node.type, node.value.type]
        case ir.Increment(type=type_) | ir.Return(value=ir.Expr(type=type_)):
            types = [type_]
        case ir.Call():
            types = [node.type, *(argument.type for argument in node.arguments)]
    return any(isinstance(type_, ir.FloatType | ir.UnknownType) for type_ in types)


def prints_errno(call: ir.Call) -> bool:
    """Whether the call prints `errno`: it is `perror` or its like, or has a format with `%m`."""
    callee = call.function
    if callee and callee.name in _PRINT_ERRNO and callee.attributes.isdisjoint(("static", "namesake")):
        return True
    texts = (argument.value for argument in call.arguments if isinstance(argument, ir.Literal))
    return any(isinstance(text, str) and _ERRNO_FORMAT.search(text.replace("%%", "")) for text in texts)


def is_errno(node: ir.Node) -> bool:
    return isinstance(node, ir.Name) and node.symbol.name == "errno" and not node.symbol.automatic


class Sighting(NamedTuple):
    """A call, or a read of `errno`. Those of one function are numbered in the order in which they end."""

    callee: str
    """Empty for a call through a pointer, and for a read."""
    reads: bool
    """It reads `errno` itself, whatever a callee in sight does."""
    sees: range
    """The numbers of the sightings whose `errno` it may find. -1 stands for the function's entry."""


def seen_by_reads(found: Iterable[Sighting], readers: Container[str]) -> Iterator[int]:
    """The numbers of the sightings whose `errno` is read, by the function itself or by one of these callees."""
    done = 0
    for start, stop in sorted((one.sees.start, one.sees.stop) for one in found if one.reads or one.callee in readers):
        yield from range(max(start, done), stop)
        done = max(done, stop)


@own_fact
def sightings(subject: Subject) -> dict[ir.Node, Sighting]:
    nodes: list[ir.Node] = [*nodes_of(subject, ir.Call)]
    errnos = _errnos(subject)
    nodes += (name for name in errnos if not _is_overwritten(parents(subject)[name], name))
    is_unseen = "errno" in subject.function.names and all(name.symbol.obscured for name in errnos)
    if is_unseen or ("perror" in subject.function.names and "perror" in _inactive_words(subject)):
        nodes.append(subject.function.body)  # Text that the ir does not hold may read it.
    nodes.sort(key=lambda node: (node.span.end, -node.span.start))
    ends, found = [node.span.end for node in nodes], {}
    has_jumps = bool(nodes) and bool(nodes_of(subject, ir.Goto, ir.Opaque))
    for node in nodes:
        start, end = (-1, subject.function.body.span.end) if has_jumps else _reach(subject, node, bool(errnos))
        sees = range(-1 if start < 0 else bisect_left(ends, start), bisect_left(ends, end + 1))
        callee = node.function.name if isinstance(node, ir.Call) and node.function else ""
        found[node] = Sighting(callee, not isinstance(node, ir.Call) or prints_errno(node), sees)
    return found


def _inactive_words(subject: Subject) -> set[str]:
    function = subject.function
    return {word for span in function.directives for word in re.findall(r"\w+", function.text_of(span))}


def _is_overwritten(store: ir.Node, name: ir.Node) -> bool:
    return isinstance(store, ir.Assign) and store.target is name and not store.operator


def _reach(subject: Subject, node: ir.Node, may_be_reset: bool) -> tuple[int, int]:
    """The text that may run between the last sure change of `errno` and this node."""
    inner, end = node, node.span.end
    for holder in ancestors(subject, node):
        if isinstance(holder, ir.Loop) or (isinstance(holder, ir.Expr) and not isinstance(holder, ir.Call)):
            end = max(end, holder.span.end)  # Operands may be evaluated in any order.
        elif isinstance(holder, ir.Call):
            end = max(end, holder.span.end - 1)
        elif isinstance(holder, ir.If) and inner is holder.then and (failed := _failed_call(subject, holder)):
            return failed.span.start, end
        elif may_be_reset and isinstance(holder, ir.Block) and isinstance(inner, ir.Stmt):
            for earlier in reversed(holder.statements[: holder.statements.index(inner)]):
                match earlier:
                    case ir.Evaluate(expression=ir.Assign(operator="", target=target)) if is_errno(target):
                        return earlier.span.start, end
                if nodes_of(subject, ir.Case, within=earlier):
                    break
        inner = holder
    return -1, end


def _failed_call(subject: Subject, branch: ir.If) -> ir.Expr | None:
    """The call whose failure a test detects, as `if (!f)` does after `f = fopen(...)`.

    In the branch, `errno` is that call's.
    """
    match branch.test:
        case (
            ir.Unary(operator="!", operand=ir.Expr(type=ir.PointerType()) as result)
            | ir.Binary(operator="==", left=ir.Expr(type=ir.PointerType()) as result, right=ir.Cast() | ir.Literal())
            | ir.Binary(operator="==", left=result, right=ir.Unary(operator="-"))
            | ir.Binary(operator="<", left=result, right=ir.Literal(value=0))
        ):
            pass
        case _:
            return None
    block = parents(subject)[branch]
    if isinstance(result, ir.Name) and isinstance(block, ir.Block) and (at := block.statements.index(branch)):
        match block.statements[at - 1]:
            case (
                ir.Evaluate(expression=ir.Assign(operator="", target=ir.Name(symbol=symbol), value=value))
                | ir.Declare(declarators=[*_, ir.Declarator(symbol=symbol, value=ir.Expr() as value)])
            ) if symbol is result.symbol:
                result = value
    while isinstance(result, ir.Assign | ir.Cast):
        result = result.value if isinstance(result, ir.Assign) else result.operand
    callee = result.function if isinstance(result, ir.Call) else None
    says_why = callee and callee.name in _SAY_WHY_THEY_FAIL and callee.attributes.isdisjoint(("static", "namesake"))
    return result if says_why else None
