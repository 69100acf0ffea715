"""How a legality check or a rewrite says no."""

from fuselens import ir


class Refused(Exception):
    """The message names the cause in the user's terms, in lower case and without a full stop."""

    def __init__(self, cause: str, span: ir.Span | None = None) -> None:
        super().__init__(cause)
        self.span = span
