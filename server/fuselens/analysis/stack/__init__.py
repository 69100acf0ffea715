"""How much stack a call needs.

1. `layout` gives a type's bytes on the target, and `objects` lists the arrays and structs of one function. `compilers`
   holds what gcc, clang and the processors do differently.
2. `kept` picks the objects that may need a place, `uses` follows them to what demands it, and `lives` says when.
   `registers` counts the live scalars, and `code_size` weighs the function for the inliner.
3. `measure` gathers those, with the function's calls, into a `Frame`. That is plain data, from `frames` and `demands`.
4. `compiled` joins a frame with those that `inlining` picks, and only then decides which objects are in memory. `slots`
   lets those overlap that are never live together, and `depth` finds the deepest chain.
"""
