"""Expands macros, and records where each token came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fuselens.frontend.c import bounds
from fuselens.frontend.c.lexing import Token, tokens_of_line
from fuselens.frontend.c.macros import Lookup, Macro
from fuselens.frontend.c.origins import Expansion
from fuselens.ir import Span

_NOTHING = Token("")


@dataclass(slots=True)
class _Argument:
    raw: list[Token]
    expanded: list[Token] | None = None
    used: bool = False


class Expander:
    """Tokens that wait to be read are kept on a stack, the next one last."""

    def __init__(self, lookup: Lookup, keep_numbers: bool = True) -> None:
        self._lookup = lookup
        self._keep_numbers = keep_numbers
        self._depth = 0
        self.work = 0
        self.frozen: set[int] = set()
        """The starts of typed tokens that are quoted, pasted or used as a member's name."""
        self.lost: list[tuple[int, str]] = []
        """The tokens of arguments that are dropped or only quoted or pasted, each with the start of its macro call."""
        self._call_start = 0

    def expand_typed(self, tokens: list[Token], into: Expansion) -> Expansion:
        lookup, done = self._lookup, 0
        stack = tokens[::-1]
        for at in [at for at, token in enumerate(tokens) if lookup(token.text)]:
            if at < done:
                continue
            into.add_typed(tokens[done:at])
            del stack[len(tokens) - at :]
            self._call_start = tokens[at].start
            made: list[Token] = []
            self._step(stack, made, frozenset(), True)
            while stack and not stack[-1].typed:
                self._step(stack, made, frozenset(), True)
            done = len(tokens) - len(stack)
            into.add_call(made, Span(tokens[at].start, tokens[done - 1].end))
        into.add_typed(tokens[done:])
        return into

    def expand(self, tokens: Sequence[Token], active: frozenset[str] = frozenset()) -> list[Token]:
        stack = list(reversed(tokens))
        made: list[Token] = []
        while stack:
            self._step(stack, made, active, True)
        return made

    def _step(self, stack: list[Token], made: list[Token], active: frozenset[str], closed: bool) -> bool:
        """Reads one token or macro call. False if a call may go on in the text around, which `closed` rules out."""
        token = stack[-1]
        macro = None if token.final else self._lookup(token.text)
        if macro is None:
            made.append(stack.pop())
        elif macro.name in active or (macro.numeric and self._keep_numbers):
            stack.pop()
            constant = macro if macro.numeric else None
            made.append(
                Token(token.text, token.start, token.end, token.spaced, token.typed, True, constant, token.place)
            )
        elif macro.parameters is None:
            stack.pop()
            self._replace(macro, {}, token, stack, made, active)
        elif len(stack) > 1 and stack[-2].text != "(":
            made.append(stack.pop())
        elif (arguments := self._take_arguments(macro, stack)) is not None:
            self._replace(macro, arguments, token, stack, made, active)
        elif closed:
            made.append(stack.pop())
        else:
            return False
        return True

    def _take_arguments(self, macro: Macro, stack: list[Token]) -> dict[str, _Argument] | None:
        names = macro.parameters or ()
        lists: list[list[Token]] = [[]]
        depth = 0
        for at in range(len(stack) - 3, -1, -1):
            text = stack[at].text
            if text == ")" and not depth:
                self._spend(len(stack) - at)
                if not names and lists == [[]]:
                    lists = []
                elif macro.variadic and len(lists) == len(names) - 1:
                    lists.append([])
                if len(lists) != len(names):
                    return None
                del stack[at:]
                return dict(zip(names, map(_Argument, lists), strict=True))
            if text == "," and not depth and not (macro.variadic and len(lists) == len(names)):
                lists.append([])
            else:
                depth += (text == "(") - (text == ")")
                lists[-1].append(stack[at])
        self._spend(len(stack))
        return None

    def _replace(
        self,
        macro: Macro,
        arguments: dict[str, _Argument],
        name: Token,
        stack: list[Token],
        made: list[Token],
        active: frozenset[str],
    ) -> None:
        self._depth += 1
        bounds.MACRO_DEPTH.check(self._depth)
        body = self._substitute(macro, macro.body, arguments, active) if arguments or macro.pastes else macro.body
        for argument in arguments.values():
            if not argument.used:
                self.lost += [(self._call_start, token.text) for token in argument.raw]
        self._spend(len(body) + 1)
        inner, inside = _spaced_like(name, body)[::-1], active | {macro.name}
        while inner and self._step(inner, made, inside, False):
            pass
        stack += inner
        self._depth -= 1

    def _substitute(
        self, macro: Macro, body: Sequence[Token], arguments: dict[str, _Argument], active: frozenset[str]
    ) -> list[Token]:
        result: list[Token] = []
        at, pasting = 0, False
        while at < len(body):
            token = body[at]
            at += 1
            following = body[at].text if at < len(body) else ""
            if token.text == "##" and result:
                pasting = True
                continue
            if token.text == "#" and following in arguments:
                piece = [Token(_quoted(self._as_text(arguments[following])))]
                at += 1
            elif token.text == "__VA_OPT__" and following == "(" and macro.variadic:
                end = _closing(body, at)
                present = self._expanded([*arguments.values()][-1], active)
                piece = self._substitute(macro, body[at + 1 : end], arguments, active) if present else []
                at = end + 1
            elif (argument := arguments.get(token.text)) is None:
                piece = [token]
            elif pasting and result[-1].text == "," and macro.variadic:
                is_recursive = any(part.text == macro.name for part in argument.raw)
                piece = self._as_text(argument) if is_recursive else self._expanded(argument, active)
                pasting = False
                if not argument.raw:
                    result.pop()
            elif pasting or following == "##":
                piece = self._as_text(argument)
            else:
                piece = self._expanded(argument, active)
                if result and result[-1].text in (".", "->"):
                    self._freeze(argument.raw[:1])
            piece = _spaced_like(token, piece) or [_NOTHING]
            if pasting:
                left = result.pop()
                self._spend(len(left.text) // 8)
                piece[:1] = _spaced_like(left, tokens_of_line(left.text + piece[0].text)) or [_NOTHING]
            self._spend(len(piece))
            result += piece
            pasting = False
        return [token for token in result if token.text]

    def _expanded(self, argument: _Argument, active: frozenset[str]) -> list[Token]:
        argument.used = True
        if argument.expanded is None:
            if all(token.typed for token in argument.raw):
                typed = self.expand_typed(argument.raw, Expansion())
                argument.expanded = [
                    Token(token.text, 0, 0, token.spaced, False, token.final, token.constant, (typed, at))
                    for at, token in enumerate(typed.tokens)
                ]
            else:
                argument.expanded = self.expand([_untyped(token, token.spaced) for token in argument.raw], active)
        return argument.expanded

    def _as_text(self, argument: _Argument) -> list[Token]:
        """An operand of `#` or `##`. A numeric macro that has been through expansion is its digits here."""
        self._freeze(argument.raw)
        self._spend(sum(len(token.text) for token in argument.raw) // 8)
        return [
            part
            for token in argument.raw
            for part in (
                _spaced_like(token, token.constant.body) if token.constant else [_untyped(token, token.spaced)]
            )
        ]

    def _freeze(self, tokens: list[Token]) -> None:
        for token in tokens:
            if token.typed:
                self.frozen.add(token.start)
            elif token.place:
                argument, at = token.place
                self.frozen.add(argument.starts[at])

    def _spend(self, tokens: int) -> None:
        self.work += tokens
        bounds.MACRO_WORK.check(self.work)


def _untyped(token: Token, spaced: bool) -> Token:
    return Token(token.text, 0, 0, spaced, False, token.final, token.constant, token.place)


def _spaced_like(model: Token, tokens: Sequence[Token]) -> list[Token]:
    if tokens and tokens[0].spaced != model.spaced:
        return [_untyped(tokens[0], model.spaced), *tokens[1:]]
    return list(tokens)


def _closing(tokens: Sequence[Token], opening: int) -> int:
    depth = 0
    for at in range(opening, len(tokens)):
        depth += (tokens[at].text == "(") - (tokens[at].text == ")")
        if not depth:
            return at
    return len(tokens)


def spelled(tokens: Sequence[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).lstrip()


def _quoted(tokens: list[Token]) -> str:
    return '"' + spelled(tokens).replace("\\", "\\\\").replace('"', '\\"') + '"'
