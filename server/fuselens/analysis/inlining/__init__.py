"""Whether the body of a stage, a function that loops over arrays, can stand in the place of a call."""
