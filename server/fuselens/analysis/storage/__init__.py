"""How long each value lives, and which values can share storage.

The stages:

1. `mentions` lists what is done with each variable; `hazards`, `addresses`, `configuration` and `threads` say which
   variables cannot be followed, and `local_types` which names may be hidden.
2. `routes` links stores to fetches. For arrays, `coverage` finds where a life starts afresh, by `elements`.
3. `dead` and `unset` read their findings off the routes; `scopes` joins the routes and finds the incompatible pairs.
4. `cells` (scalars) and `packing` (arrays, by their `shapes`) assign storage by `colouring`, within the rules of
   `hosting`. `savings` and `allocation` sum that up for fixes and for display.
"""
