"""How any layer says that its input is past a stated limit."""


class LimitExceeded(Exception):
    """The message names the limit and its value; the user sees it in a `not-analysed` finding.

    No analysis catches this: a result that was cut short must never serve as a proof.
    """
