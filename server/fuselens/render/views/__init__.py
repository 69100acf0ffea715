"""One module for each view of `fuselens show`, exporting `VIEW`."""
