"""File-scope declarations, kept as expanded tokens until a function needs their types."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from hashlib import blake2b

from fuselens.frontend.c import keywords
from fuselens.frontend.c.lexing import Token, is_word
from fuselens.frontend.c.macros import Macro
from fuselens.frontend.c.skeleton import Skeleton
from fuselens.frontend.c.specifiers import Meaning, Tokens


def digest(*parts: str | bytes) -> bytes:
    data = (part.encode(errors="surrogatepass") if isinstance(part, str) else part for part in parts)
    return blake2b(b"\0".join(data), digest_size=16).digest()


@dataclass(frozen=True)
class Definition:
    """One declaration without its initialisers, or the head of a function."""

    key: bytes
    code: str = field(compare=False)
    """Its tokens, with line ends between them."""
    names: dict[str, Meaning] = field(compare=False)
    """What it declares. A tag means nothing by itself."""
    constants: dict[int, Macro] = field(compare=False)
    spellings: dict[tuple[int, int], str] = field(compare=False)
    """The macros that the user wrote for runs of type words."""
    static: bool = field(compare=False)
    has_body: bool = field(compare=False)

    def words(self) -> set[str]:
        return {*filter(is_word, {*self.code.split("\n")} - keywords.ALL)}

    def __reduce__(self) -> tuple[Callable[[bytes], Definition], tuple[bytes]]:
        """Each function of a large file goes to a worker with hundreds of the same ones, so each is packed once."""
        return _unpacked, (self._packed,)

    @cached_property
    def _packed(self) -> bytes:
        return pickle.dumps([getattr(self, each.name) for each in fields(self)], pickle.HIGHEST_PROTOCOL)


@lru_cache(maxsize=8192)
def _unpacked(data: bytes) -> Definition:
    found = Definition(*pickle.loads(data))
    vars(found)["_packed"] = data
    return found


def definition(tokens: Sequence[Token], spellings: dict[tuple[int, int], str], has_body: bool) -> Definition:
    texts = [*(token.text for token in tokens), ";"]
    listed = Tokens(texts)
    skeleton = Skeleton(listed, range(len(texts)), lambda _: Meaning.UNKNOWN)
    skeleton.declarations()
    words = skeleton.specifiers[0].words if 0 in skeleton.specifiers else set()
    names = dict(_tags_and_enumerators(listed))
    names |= {texts[at]: Meaning.TYPE if "typedef" in words else Meaning.VALUE for at in skeleton.names}
    constants = {at: token.constant for at, token in enumerate(tokens) if token.constant}
    code = "\n".join(texts)
    key = digest(code, repr((spellings, has_body, {at: macro.definition for at, macro in constants.items()})))
    return Definition(key, code, names, constants, spellings, "static" in words, has_body)


def _tags_and_enumerators(tokens: Tokens) -> Iterator[tuple[str, Meaning]]:
    texts = tokens.texts
    for keyword in [at for at, text in enumerate(texts) if text in keywords.TAGS]:
        tag = tokens.attribute_end(keyword + 1, set())
        brace = tag + tokens.is_name(tag)
        if texts[brace] == "{":
            if brace > tag:
                yield texts[tag], Meaning.UNKNOWN
            if texts[keyword] == "enum":
                for part in tokens.split(range(brace + 1, tokens.after(brace) - 1)):
                    yield texts[part.start], Meaning.VALUE
