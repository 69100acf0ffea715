"""What a change of control flow costs, for the title of its action."""


def price(statements: int, variables: int = 0) -> str:
    costs = (statements, "statement"), (variables, "variable")
    return "(" + ", ".join(f"{count:+} {noun}{'s' * (abs(count) != 1)}" for count, noun in costs) + ")"
