"""Lowers declarations and the types that they spell.

This module and `expressions` call each other, as C's grammar does: a cast holds a type, and a type holds a length.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.c import arithmetic, bounds, expressions, keywords
from fuselens.frontend.c.alignment import asked_alignment
from fuselens.frontend.c.folding import fold
from fuselens.frontend.c.lowering import BrokenSyntax, Lowering, NotUnderstood
from fuselens.frontend.c.specifiers import UNKNOWN_MACRO, Specifiers, looks_like_macro
from fuselens.frontend.c.syntax import Syntax

_WORD_ATTRIBUTES = {
    "register": "register",
    "_Thread_local": "thread_local",
    "__thread": "thread_local",
    "_Noreturn": "noreturn",
}
_ALTERING_ATTRIBUTES = frozenset(["vector_size", "ext_vector_type", "mode", "may_alias"])


@dataclass(slots=True)
class Declared:
    """What one declarator says."""

    type: ir.Type
    name_at: int | None = None
    lengths: list[ir.Expr] = field(default_factory=list)
    parameters: list[ir.Symbol] | None = None
    """The parameters, if it declares a function."""


def declare(state: Lowering, node: Node) -> list[ir.Declarator]:
    """Binds what a declaration names, and gives the declarators of the objects that it defines."""
    specifiers = specifiers_of(state, node)
    base, declarators = base_type(state, specifiers), []
    if state.texts[specifiers.end] == ";" and specifiers.inside is None and len(specifiers.type_at) == 2:
        _declare_tag(state, specifiers)  # `struct point;` hides any outer `struct point`.
    for child in node.named_children[1:]:
        has_value = child.type == "init_declarator"
        declared = read_declarator(state, child.children[0] if has_value else child, base)
        if declared.name_at is not None and (symbol := _bind(state, specifiers, declared, declared.name_at)):
            value = expressions.initialiser(state, child.children[-1], symbol.type) if has_value else None
            if value and _is_inferred_index(node, symbol.type, value):
                symbol.type = arithmetic.value_type(value.type)
            span, origin = state.place(child)
            declarators.append(ir.Declarator(symbol, value, declared.lengths[::-1], span=span, origin=origin))
        else:
            _hide_variables(state, declared.lengths)
    return declarators


def _is_inferred_index(declaration: Node, type_: ir.Type, value: ir.Expr) -> bool:
    """Whether it is `for (auto i = 0; ...)`.

    Any other `auto` stays unknown, since no fix could declare a second variable with it.
    """
    inferred = isinstance(type_, ir.UnknownType) and type_.name == "__auto_type" and not type_.volatile
    in_header = inferred and declaration.parent is not None and declaration.parent.type == "for_statement"
    return in_header and isinstance(value.type, ir.IntType) and bool(value.type.spelling)


def specifiers_of(state: Lowering, node: Node) -> Specifiers:
    found = state.syntax.skeleton.specifiers.get(state.syntax.first(node))
    if found is None:
        raise BrokenSyntax
    return found


def _bind(state: Lowering, specifiers: Specifiers, declared: Declared, at: int) -> ir.Symbol | None:
    """Puts a declared name in scope. Returns its symbol if it is a variable of the function."""
    name, type_, words = state.texts[at], declared.type, specifiers.words
    attributes = _attributes(state, specifiers, at)
    if state.syntax.skeleton.attributes.get(at):
        state.note_names(at + 1, state.tokens.find((",", ";", "="), at, state.tokens.count) - 1)
    if not attributes.isdisjoint(_ALTERING_ATTRIBUTES):
        type_ = ir.UnknownType(name if "typedef" in words else "", declared=True, volatile=type_.volatile)
    if "typedef" in words:
        state.scopes[-1][name] = type_ if type_.const or type_.volatile else replace(type_, spelling=name)
        state.note_declaration(name, ir.NameKind.TYPEDEF, at)
        return None
    if isinstance(type_, ir.FunctionType):
        storage = ir.Storage.FUNCTION
        attributes |= words & {"static"}
    elif state.at_file_scope or "extern" in words:
        storage = ir.Storage.FILE if "static" in words else ir.Storage.GLOBAL
    else:
        storage = ir.Storage.STATIC_LOCAL if "static" in words else ir.Storage.LOCAL
    symbol = state.scopes[-1][name] = ir.Symbol(name, type_, storage, attributes=attributes - {UNKNOWN_MACRO})
    if state.at_file_scope:
        return None
    if storage in (ir.Storage.FUNCTION, ir.Storage.GLOBAL):
        state.note_declaration(name, ir.NameKind.EXTERNAL, at)
        outer = state.surroundings.find(name)
        same = (known for known in state.symbols if known.name == name and known.storage is storage)
        if (
            isinstance(outer, ir.Symbol)
            and "library" in outer.attributes
            and not arithmetic.are_alike(outer.type, type_)
        ):
            symbol.attributes, outer = symbol.attributes | {"namesake"}, None
        state.scopes[-1][name] = outer if isinstance(outer, ir.Symbol) else next(same, symbol)
        return None
    symbol.declared, symbol.obscured = state.source.place(at, at)[0], UNKNOWN_MACRO in attributes
    state.symbols[symbol] = None
    if "aligned" in attributes:
        symbol.alignment = asked_alignment(state, specifiers, at)
    if "cleanup" in attributes:
        state.hide(specifiers.start, state.tokens.find((";",), at, state.tokens.count))
    return symbol


def _attributes(state: Lowering, specifiers: Specifiers, name_at: int) -> frozenset[str]:
    from_words = [_WORD_ATTRIBUTES[word] for word in specifiers.words if word in _WORD_ATTRIBUTES]
    return frozenset([*from_words, *specifiers.attributes, *state.syntax.skeleton.attributes.get(name_at, ())])


def type_name(state: Lowering, node: Node) -> ir.Type:
    """The type in a cast or a `sizeof`."""
    base = base_type(state, specifiers_of(state, node))
    declared = read_declarator(state, node.child_by_field_name("declarator"), base)
    _hide_variables(state, declared.lengths)
    return declared.type


def _hide_variables(state: Lowering, unlisted: list[ir.Expr]) -> None:
    """Records the names in array lengths that no declarator lists, and that a walk will therefore not visit."""
    for node in ir.walk(*unlisted):
        if isinstance(node, ir.Name):
            symbol = node.symbol
            state.unseen.add(symbol.name)
            length = None if symbol.storage in (ir.Storage.CONSTANT, ir.Storage.UNDECLARED) else symbol
            state.type_nodes.append(ir.NameInType(symbol.name, length=length, span=node.span, origin=node.origin))
        elif isinstance(node, ir.Assign | ir.Increment | ir.Call) and not state.at_file_scope:
            raise NotUnderstood("a side effect inside a type")


def read_declarator(state: Lowering, node: Node | None, base: ir.Type) -> Declared:
    result, depth = Declared(base), state.depth
    while node is not None:
        bounds.DEPTH.check(depth := depth + 1)
        kind = node.type.removeprefix("abstract_")
        if kind == "identifier":
            at = state.syntax.first(node)
            result.name_at = at if state.tokens.is_name(at) else None
            break
        if kind == "parenthesized_declarator":
            node = node.named_children[0]
            continue
        result.parameters = None
        if kind == "pointer_declarator":
            words = _qualifiers_after(state, state.syntax.first(node))
            result.type = _with_qualifiers(arithmetic.pointer_to(result.type), words)
        elif kind == "array_declarator":
            size = node.child_by_field_name("size")
            length = expressions.lower(state, size) if size and size.is_named else None
            result.type = ir.ArrayType(result.type, length)
            result.lengths += [length] if length else []
        elif kind == "function_declarator":
            listed = node.child_by_field_name("parameters")
            assert listed
            result.parameters = _parameters(state, listed)
            state.note_names(state.syntax.first(listed), state.syntax.last(listed))
            types = tuple(parameter.type for parameter in result.parameters)
            result.type = ir.FunctionType(result.type, types if listed.named_child_count else None)
        else:
            raise BrokenSyntax
        node = node.child_by_field_name("declarator")
    return result


def _qualifiers_after(state: Lowering, at: int) -> set[str]:
    words = set()
    while state.syntax.skeleton.words.get(at := at + 1) == "":
        words.add(state.texts[at])
    return words


def _with_qualifiers(type_: ir.Type, words: set[str]) -> ir.Type:
    if not words:
        return type_
    if isinstance(type_, ir.PointerType) and words & keywords.RESTRICT:
        type_ = replace(type_, restrict=True)
    return arithmetic.qualified(type_, bool(words & keywords.CONST), bool(words & keywords.VOLATILE))


def _parameters(state: Lowering, listed: Node) -> list[ir.Symbol]:
    """The parameters of a list. One without a name gets an empty name."""
    with state.scope():
        nodes = [node for node in listed.named_children if node.type == "parameter_declaration"]
        symbols = [symbol for node in nodes for symbol in parameters_in(state, node)]
    return [symbol for symbol in symbols if not isinstance(symbol.type, ir.VoidType)]


def parameters_in(state: Lowering, node: Node) -> list[ir.Symbol]:
    """Binds one parameter, or those of one old-style declaration."""
    specifiers = specifiers_of(state, node)
    base, symbols = base_type(state, specifiers), []
    for child in node.named_children[1:] or (None,):
        declared = read_declarator(state, child, base)
        symbol = ir.Symbol("", declared.type, ir.Storage.PARAMETER)
        if isinstance(declared.type, ir.ArrayType | ir.FunctionType):
            symbol.type = arithmetic.value_type(declared.type)
        if (at := declared.name_at) is not None:
            if state.texts[at + 1] == "[":
                symbol.type = _with_qualifiers(symbol.type, _qualifiers_after(state, at + 1))
            symbol.name, symbol.declared = state.texts[at], state.source.place(at, at)[0]
            symbol.attributes = _attributes(state, specifiers, at) - {UNKNOWN_MACRO}
            state.scopes[-1][symbol.name] = symbol
        symbols.append(symbol)
    return symbols


def base_type(state: Lowering, specifiers: Specifiers) -> ir.Type:
    words = [state.texts[at] for at in specifiers.type_at]
    type_: ir.Type
    is_basic = all(word in keywords.BASIC for word in words)
    if specifiers.attributes or not is_basic:
        _note_specifiers(state, specifiers)
    if is_basic:
        is_inferred = not words and "auto" in specifiers.words  # As in C23; no earlier program needs its `int`.
        type_ = state.types.named(["__auto_type"] if is_inferred else words)
    elif words[0] == "enum":
        type_ = _enumeration(state, " ".join(words[:2]), specifiers)
    elif words[0] in keywords.TAGS:
        type_ = _record(state, words[0], "".join(words[1:2]), specifiers)
    elif specifiers.inside is not None:
        type_ = _type_of(state, specifiers.inside)
    else:
        found = state.find(words[0]) if len(words) == 1 else None
        type_ = found if isinstance(found, ir.Type) else ir.UnknownType(words[0], spelling=" ".join(words))
    if words and (spelling := state.source.spelling(specifiers.type_at[0], specifiers.type_at[-1])):
        type_ = type_ if type_.const or type_.volatile else replace(type_, spelling=spelling)
    if specifiers.attributes & _ALTERING_ATTRIBUTES:
        type_ = ir.UnknownType(declared=True, volatile=type_.volatile)
    return _with_qualifiers(type_, specifiers.words)


def _note_specifiers(state: Lowering, specifiers: Specifiers) -> None:
    """Records the names that they use and the tag that they define. What is in the braces is recorded as it is read."""
    inside = specifiers.inside
    if inside is None:
        state.note_names(specifiers.start, specifiers.end - 1)
        return
    state.note_names(specifiers.start, inside.start - 1)
    state.note_names(inside.stop, specifiers.end - 1)
    _declare_tag(state, specifiers)


def _declare_tag(state: Lowering, specifiers: Specifiers) -> None:
    keyword, *tag = specifiers.type_at
    if state.texts[keyword] in keywords.TAGS:
        state.note_declaration(state.texts[tag[0]] if tag else "", ir.NameKind.TAG, tag[0] if tag else keyword)


def _type_of(state: Lowering, operand: range) -> ir.Type:
    skeleton = state.skeleton(operand)
    if not skeleton.type_name():
        expression = expressions.lower_part(state, operand)
        state.hide(operand.start, operand.stop - 1)
        return expression.type
    with state.reading(Syntax(skeleton, "( ", ") 0 ; ")) as nodes:
        if state.syntax.root.has_error or nodes[0].children[0].type != "cast_expression":
            raise BrokenSyntax
        return type_name(state, nodes[0].children[0].children[1])


def _enumeration(state: Lowering, name: str, specifiers: Specifiers) -> ir.Type:
    inside = specifiers.inside
    if inside is None:
        found = state.find(name)
        return found if isinstance(found, ir.Type) else ir.UnknownType(name, spelling=name)
    values: list[int | float | None] = []
    low, high = state.types.int.sure_limits or (0, 0)
    for part in state.tokens.split(inside):
        equals = state.tokens.find(("=",), part.start, part.stop)
        if equals < part.stop:
            value = fold(expressions.lower_part(state, range(equals + 1, part.stop)), state.types.target)
        else:
            value = 0 if not values else None if values[-1] is None else values[-1] + 1
        values.append(value)
        fits = value is None or low <= value <= high
        symbol = ir.Symbol(
            state.texts[part.start], state.types.int if fits else arithmetic.UNKNOWN, ir.Storage.CONSTANT
        )
        symbol.value, state.scopes[-1][symbol.name] = value, symbol
        state.note_declaration(symbol.name, ir.NameKind.ENUMERATOR, part.start)
        if not state.at_file_scope:
            symbol.declared, state.symbols[symbol] = state.source.place(part.start, part.start)[0], None
    state.hide(inside.start, inside.stop - 1)
    spelling, known = name if " " in name else "", [int(value) for value in values if value is not None]
    type_: ir.Type = state.types.enumeration(known, "packed" in specifiers.attributes, spelling)
    is_short = "packed" in specifiers.attributes or all(model.short_enums for model in state.types.target.models)
    if UNKNOWN_MACRO in specifiers.attributes or (is_short and None in values):  # Its size is not in sight.
        type_ = ir.UnknownType(name, declared=True, spelling=spelling)
    state.scopes[-1][name] = type_
    return type_


def _record(state: Lowering, keyword: str, tag: str, specifiers: Specifiers) -> ir.Type:
    name = f"{keyword} {tag}"
    local = state.find_local(name) if specifiers.inside is None else state.scopes[-1].get(name)
    if tag and isinstance(local, ir.RecordType):
        record = local.record
    elif tag and (state.at_file_scope or specifiers.inside is None):
        record = state.surroundings.record(keyword, tag)
    else:
        record = ir.Record(tag, keyword == "union", overlapping=keyword == "union")
    type_ = ir.RecordType(record, spelling=name if tag else "")
    if specifiers.inside is not None:
        state.scopes[-1][name] = type_
        if not record.members:
            has_macro = looks_like_macro(state.texts[specifiers.end]) and state.texts[specifiers.end + 1] in ";("
            record.padded = has_macro or _may_pad(specifiers.attributes)
            record.packed = has_macro or _may_pack(specifiers.attributes)
            record.alignment = asked_alignment(state, specifiers) if record.padded else 0
            record.fields.clear()
            _read_members(state, record, specifiers.inside)
    return type_


def _may_pad(attributes: Set[str]) -> bool:
    return not attributes.isdisjoint(("aligned", UNKNOWN_MACRO))


def _may_pack(attributes: Set[str]) -> bool:
    return not attributes.isdisjoint(("packed", UNKNOWN_MACRO))


def _read_members(state: Lowering, record: ir.Record, inside: range) -> None:
    skeleton = state.skeleton(inside)
    skeleton.declarations()
    with state.reading(Syntax(skeleton)) as nodes:
        for node in nodes:
            if node.type == "declaration" and not node.has_error:
                _read_member(state, record, node)
            elif node.type != "expression_statement" or node.named_child_count:
                record.overlapping = True


def _holds(type_: ir.Type, record: ir.Record) -> bool:
    seen, pending = set(), [type_]
    while pending:
        if isinstance(element := ir.element_type(pending.pop()), ir.RecordType) and element.record not in seen:
            seen.add(element.record)
            pending += element.record.members.values()
    return record in seen


def _read_member(state: Lowering, record: ir.Record, node: Node) -> None:
    specifiers = specifiers_of(state, node)
    base = base_type(state, specifiers)
    record.padded |= not specifiers.type_at or isinstance(base, ir.UnknownType)
    record.padded |= isinstance(base, ir.RecordType) and base.record.padded
    for child in node.named_children[1:]:
        is_bit_field = child.type == "init_declarator"
        declared = read_declarator(state, child.children[0] if is_bit_field else child, base)
        type_ = declared.type
        _hide_variables(state, declared.lengths)
        if _holds(type_, record):  # Its `*` has not been typed yet.
            type_ = arithmetic.UNKNOWN
        taken = ir.Field(type_)
        if is_bit_field:
            record.overlapping = True
            state.note_names(state.syntax.first(child.children[-1]), state.syntax.last(child))
            bits = fold(expressions.lower(state, child.children[-1]), state.types.target)
            taken = taken._replace(bits=bits if isinstance(bits, int) else None)
            if isinstance(type_, ir.IntType) and isinstance(bits, int) and 0 < bits <= 128:
                type_ = arithmetic.qualified(state.types.bit_field(type_, bits), type_.const, type_.volatile)
            else:
                type_ = ir.UnknownType(declared=isinstance(type_, ir.IntType), volatile=type_.volatile)
        if declared.name_at is not None:
            taken = taken._replace(name=state.texts[declared.name_at])
            attributes = _attributes(state, specifiers, declared.name_at)
            altered = attributes & _ALTERING_ATTRIBUTES
            if "aligned" in attributes:
                taken = taken._replace(alignment=asked_alignment(state, specifiers, declared.name_at))
            record.padded |= _may_pad(attributes)
            record.packed |= _may_pack(attributes)
            record.members[state.texts[declared.name_at]] = arithmetic.UNKNOWN if altered else type_
        elif isinstance(base, ir.RecordType) and not base.record.tag:
            for name, member in base.record.members.items():
                record.members[name] = arithmetic.qualified(member, base.const, base.volatile)
            record.overlapping |= base.record.overlapping
            record.holds_union |= base.record.union or base.record.holds_union
        record.fields.append(taken)
