"""The dependence graph over operators, and what follows from it: contours, precedence, exclusion and subtasks."""
