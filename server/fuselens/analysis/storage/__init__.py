"""How long each value lives, and which values can share storage.

1. `mentions` lists what the function does with each variable. `hazards`, `addresses`, `macros` and `threads` say which
   variables cannot be followed.
2. `def_use` links each store to the reads that may see it. For arrays, `coverage` finds where a life starts afresh.
3. `dead` and `unset` take their findings from those chains. `webs` joins the chains into webs, which the interface
   calls scopes, and finds the pairs that cannot share storage.
4. `cells` (for scalars) and `packing` (for arrays) assign storage by `colouring`, within the rules of `hosting`.
   `unions` takes the arrays whose shapes do not fit, and `clearing` lets a `{0}` wait for the first use.
   A host is the variable that stays, and a guest is one that moves into it.
5. `savings` and `allocation` sum that up for fixes and for display.
"""
