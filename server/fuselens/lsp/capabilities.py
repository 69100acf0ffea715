"""What the client can do. Its JSON is read as it stands, since types would reject newer values and drop other names."""

import re
from functools import cache, cached_property
from typing import Any

from lsprotocol import types

_REFRESHES = {
    # Helix, as other users of Rust's lsp-types, says `diagnostic`.
    types.WORKSPACE_DIAGNOSTIC_REFRESH: ("diagnostics", "diagnostic"),
    types.WORKSPACE_CODE_LENS_REFRESH: ("code_lens",),
    types.WORKSPACE_INLAY_HINT_REFRESH: ("inlay_hint",),
}
REFRESHES = tuple(_REFRESHES)
_ABOUT_LITERALS = ("code_action_literal_support", "resolve_support", "data_support", "disabled_support")


class Capabilities:
    def __init__(self, declared: Any = None) -> None:
        self._declared = declared

    def get(self, path: str) -> Any:
        """What stands at a dotted path in snake case, or None."""
        part = self._declared
        for name in _names(path):
            part = part.get(name) if isinstance(part, dict) else None
        return part

    def lists(self, path: str, value: object) -> bool:
        listed = self.get(path)
        return isinstance(listed, list) and value in listed

    def refreshes(self, method: str) -> bool:
        return any(self.get(f"workspace.{name}.refresh_support") for name in _REFRESHES[method])

    @cached_property
    def pulls(self) -> bool:
        """One that cannot be told to pull again would miss a header's change, so it has them pushed."""
        return self.get("text_document.diagnostic") is not None and self.refreshes(types.WORKSPACE_DIAGNOSTIC_REFRESH)

    @cached_property
    def related_places(self) -> bool:
        return any(
            self.get(f"text_document.{way}.related_information") for way in ("publish_diagnostics", "diagnostic")
        )

    @cached_property
    def fades(self) -> bool:
        paths = (f"text_document.{way}.tag_support.value_set" for way in ("publish_diagnostics", "diagnostic"))
        return any(self.lists(path, types.DiagnosticTag.Unnecessary.value) for path in paths)

    @cached_property
    def markdown(self) -> bool:
        return self.lists("text_document.hover.content_format", "markdown")

    @cached_property
    def action_literals(self) -> bool:
        """Without them, a code action is a bare command."""
        return any(self.get(f"text_document.code_action.{name}") for name in _ABOUT_LITERALS)

    @cached_property
    def resolves_edits(self) -> bool:
        resolves = self.lists("text_document.code_action.resolve_support.properties", "edit")
        return resolves and bool(self.get("text_document.code_action.data_support"))


def wrapped(declared: Any) -> dict[str, Any]:
    """For pygls, which chooses the encoding and passes `experimental` on untouched."""
    listed = Capabilities(declared).get("general.position_encodings")
    encodings = [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []
    return {"general": {"positionEncodings": encodings or ["utf-16"]}, "experimental": declared}


def unwrapped(typed: types.ClientCapabilities) -> Capabilities:
    return Capabilities(typed.experimental)


@cache
def _names(path: str) -> list[str]:
    return re.sub(r"_(.)", lambda found: found[1].upper(), path).split(".")
