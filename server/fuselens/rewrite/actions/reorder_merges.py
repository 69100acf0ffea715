"""Changes the order in which flows merge: sends a jump straight to where it ends up, or makes two labels one.

goto a;  ...  a: goto b;        goto b;  ...  goto b;
"""

from collections.abc import Callable, Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis.flow import statements
from fuselens.analysis.gotos import arrivals, bound_to
from fuselens.analysis.subject import Subject, fact
from fuselens.rewrite.branches.survey import Survey, survey
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.draft.price import price
from fuselens.rewrite.draft.written import bare_text
from fuselens.rewrite.layout import layout
from fuselens.rewrite.offer import Offer, Rewrite, Safety


def offers(subject: Subject) -> Iterator[Offer]:
    if not arrivals(subject):
        return
    facts = survey(subject)
    labels = {label.name: label for label in arrivals(subject)}
    ends = _chain_ends(facts, labels)
    for label, gotos in arrivals(subject).items():
        for goto in gotos:
            if shortcut := _shortcut(facts, goto, label, ends[label]):
                removes = [label] if len(gotos) == 1 and _can_go(facts, label) else []
                yield _offer(facts, f"Jump directly with `{shortcut}`", [goto], shortcut, removes, goto.span)
    for statement in statements(subject):
        loop = bound_to(subject, statement) if isinstance(statement, ir.Break) else None
        if loop and isinstance(onward := _past_labels(facts, loop), ir.Goto) and onward.label in labels:
            shortcut = f"goto {onward.label}"
            yield _offer(facts, f"Jump directly with `{shortcut}`", [statement], shortcut, [], statement.span)
        if isinstance(statement, ir.Label) and isinstance(second := facts.neighbour(statement, 1), ir.Label):
            gotos, span = arrivals(subject).get(second, []), ir.Span(statement.span.start, second.span.end)
            if _can_go(facts, second):
                title = f"Merge the label `{second.name}` into `{statement.name}`"
                yield _offer(facts, title, [*gotos], f"goto {statement.name}", [second], span)


def _past_labels(facts: Survey, statement: ir.Stmt) -> ir.Stmt | None:
    following = facts.neighbour(statement, 1)
    while following and _is_idle(facts, following):
        following = facts.neighbour(following, 1)
    return following


def _is_idle(facts: Survey, statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Label) or facts.function.text_of(statement.span) == ";"


def _chain_ends(facts: Survey, labels: dict[str, ir.Label]) -> dict[ir.Label, ir.Label | None]:
    """For each label, the last that its `goto` and those after it lead to. None where they go round for ever."""
    ends: dict[ir.Label, ir.Label | None] = {}
    for label in labels.values():
        chain = []
        while label not in ends:
            chain.append(label)
            onward = _past_labels(facts, label)
            following = labels.get(onward.label or "") if isinstance(onward, ir.Goto) else None
            ends[label] = None if following else label
            label = following or label
        ends |= dict.fromkeys(chain, ends[label])
    return ends


def _shortcut(facts: Survey, goto: ir.Goto, label: ir.Label, end: ir.Label | None) -> str:
    """The one jump that does what this jump and those after it do, if that is another."""
    if end is not label:
        return f"goto {end.name}" if end else ""
    subject, onward = facts.subject, _past_labels(facts, label)
    on_break, on_continue = (bound_to(subject, goto, kind) for kind in (ir.Break, ir.Continue))
    if isinstance(onward, ir.Break | ir.Continue):
        is_break = isinstance(onward, ir.Break)
        is_same = bound_to(subject, onward) is (on_break if is_break else on_continue)
        return ("break" if is_break else "continue") if is_same else ""
    if onward is None and on_continue and facts.holder_of(label) is on_continue:
        return "continue"
    previous = facts.neighbour(label, -1)
    while previous and _is_idle(facts, previous):
        previous = facts.neighbour(previous, -1)
    return "break" if on_break and previous is on_break else ""


def _can_go(facts: Survey, label: ir.Label) -> bool:
    """All the jumps to the label are in sight."""
    return label.origin is ir.Origin.WRITTEN and not facts.may_hide_jumps


@fact
def _has_cleanups(subject: Subject) -> bool:
    return any("cleanup" in symbol.attributes for symbol in subject.function.symbols)


def _offer(facts: Survey, title: str, old: list[ir.Stmt], new: str, labels: list[ir.Label], span: ir.Span) -> Offer:
    make: Callable[..., Offer] = partial(Offer, "reorder-merges", Safety.REFACTORING, span=span, rank=-1)
    if hidden := next((jump for jump in old if jump.origin is not ir.Origin.WRITTEN), None):
        return make(title, refusal=f"the macro in {facts.quote(hidden)} hides the jump")
    if facts.has_directives:
        return make(title, refusal="a preprocessor line may put other code between the jumps")
    if _has_cleanups(facts.subject):
        return make(title, refusal="a variable's cleanup could run at another time")
    return make(f"{title} {price(0)}", build=partial(_rewrite, facts.subject, old, new, labels))


def _rewrite(subject: Subject, old: list[ir.Stmt], new: str, labels: list[ir.Label]) -> Rewrite:
    (text,) = dialect(subject).statement(new)
    edits = [ir.Edit(jump.span, _comments_in(subject, jump) + text) for jump in old]
    return Rewrite([*edits, *(_removal(subject, label) for label in labels)])


def _comments_in(subject: Subject, statement: ir.Stmt) -> str:
    lines = layout(subject)
    comments = (subject.function.text_of(span) for span in lines.comments_in(statement.span))
    return "".join(comment + (" " if comment.startswith("/*") else lines.newline) for comment in comments)


def _removal(subject: Subject, label: ir.Label) -> ir.Edit:
    """A statement on the label's line moves to where its neighbours are."""
    lines, facts = layout(subject), survey(subject)
    if comments := _comments_in(subject, label):
        return ir.Edit(label.span, comments)
    following, block = facts.neighbour(label, 1), facts.block_of(label)
    if following and block and lines.starts_line(label.span.start):
        between = subject.function.text[label.span.end : following.span.start]
        if bare_text(subject)[following.span.start] == ";" and not between.strip() and len(block.statements) > 2:
            is_needed = not block.braced or isinstance(facts.neighbour(label, -1), ir.Label | ir.Case)
            return lines.delete(label.span if is_needed else ir.Span(label.span.start, following.span.end))
        if not between.strip(" \t"):
            starts = (s.span.start for s in block.statements if not isinstance(s, ir.Label | ir.Case))
            column = next((lines.column(start) for start in starts if lines.starts_line(start)), 0)
            span = ir.Span(lines.line_start(label.span.start), following.span.start)
            return ir.Edit(span, lines.join(["."], column)[:-1])
    return lines.delete(label.span)
