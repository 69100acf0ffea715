; Later patterns win over earlier ones.

[(identifier) (operand)] @variable
[(number) (vertex) (infinity)] @number
(boolean) @boolean
(string) @string
(comment) @comment

(call function: (identifier) @function.call)
(procedure name: (identifier) @function)
(graph_block name: (identifier) @function)
(postfix_block name: (operand) @function)
(parameters (identifier) @variable.parameter)
(input_statement channel: (identifier) @variable.parameter)
(output_statement channel: (identifier) @variable.parameter)
(label name: (_) @label)
(goto_statement label: (_) @label)

["algorithm" "function" "procedure"] @keyword.function
["for" "from" "in" "to" "down" "downto" "step" "by" "while" "do" "repeat" "until"] @keyword.repeat
["if" "then" "else" "elseif"] @keyword.conditional
["and" "or" "not" "div" "mod"] @keyword.operator
["end" "input" "output" "go" "goto" "break" "continue" "graph" "weight" "postfix"] @keyword
"return" @keyword.return

["=" "+=" "-=" "*=" "/=" "->" "+" "-" "*" "/" "^" "!" "==" "!=" "<" "<=" ">" ">=" ".."] @operator
(command) @operator
(omission) @punctuation.special
["(" ")" "[" "]" "⌊" "⌋" "⌈" "⌉"] @punctuation.bracket
["," ";" ":" "."] @punctuation.delimiter
