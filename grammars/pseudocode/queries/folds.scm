[
  (procedure)
  (for_statement)
  (while_statement)
  (repeat_statement)
  (if_statement)
  (graph_block)
  (postfix_block)
] @fold
