# Each run uses every core itself, and must see the files that it changes together.
- id: fuselens
  name: fuselens check
  description: Reports slow loop nests, loops that fuse, data races and wasted storage in C and pseudocode.
  entry: fuselens check --force-exclude
  language: python
  files: \.(c|h|pseudo)$
  require_serial: true
- id: fuselens-fix
  name: fuselens fix
  description: Applies the quick fixes, which keep behaviour.
  entry: fuselens fix --force-exclude
  language: python
  files: \.(c|h|pseudo)$
  require_serial: true
