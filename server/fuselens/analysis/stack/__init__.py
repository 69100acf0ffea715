"""How much stack a call needs.

1. `layout` gives a type's bytes on the target, and `objects` lists the arrays and structs of one function.
2. `kept` leaves out those that an optimising compiler does not keep in memory, and `compilers` holds what else gcc,
   clang and the processors do differently.
3. `measure` turns the rest, with the function's calls, into a `Frame`. That is plain data, from `frames`.
4. `slots` lets objects that are never live together overlap, and `depth` joins the frames into the deepest chain.
"""
