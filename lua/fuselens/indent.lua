-- Indents pseudocode as it is typed. Indentation may be all that closes a block, so a statement is never moved.
local M = {}

local ASSIGNED = [[(\s*([-+*/:]?\=|←|\<-|\[))@!]]
local OPENER = vim.regex(
  [[\v\c^\s*(\w+:\s*)?(for(each|all)?|while|loop|repeat|if|else|els?e?if|elif|graph|postfix|function|procedure|]]
    .. [[algorithm(\s*\d)@!)>]]
    .. ASSIGNED
)
local COMPLETE = vim.regex(
  [[\v\c<(then|do)\s+\S|^\s*else\s+(if>)@!\S|\S.*<(end\s*(for|while|if)?|until)>|<if>.*<(go\s*to|break|continue|return)>]]
)
local CLOSER = vim.regex(
  [[\v\c^\s*(end\s*(for|while|if|do|loop|graph|postfix|algorithm|function|procedure)?|]]
    .. [[next\s+\w+|wend|else|els?e?if|elif|until)>]]
    .. ASSIGNED
)

local function code(line)
  return vim.fn.substitute(vim.fn.getline(line), [[\v\s*(#|//|▷|^\s*\%).*]], "", "")
end

local function code_above(line)
  repeat
    line = vim.fn.prevnonblank(line - 1)
  until line == 0 or code(line) ~= ""
  return line
end

local function opens(line)
  return OPENER:match_str(code(line)) and not COMPLETE:match_str(code(line))
end

-- The indentation of the header whose block holds the line above.
local function header_indent(line)
  local above = code_above(line)
  local inner = vim.fn.indent(above)
  local is_its_if = code(line):lower():match("^%s*el") and code(above):lower():match("^%s*if%s.*%sthen%s")
  if above > 0 and (opens(above) or is_its_if) then
    return inner
  end
  while above > 0 and vim.fn.indent(above) >= inner do
    above = code_above(above)
  end
  return above > 0 and vim.fn.indent(above) or vim.fn.indent(line)
end

-- The line that was last outdented. `end` may turn out to be the start of `endpoint`, which then goes back.
local outdented

function M.of(line)
  local indent = vim.fn.indent(line)
  local is_last = outdented and outdented.buffer == vim.fn.bufnr() and outdented.line == line and outdented.to == indent
  if CLOSER:match_str(code(line)) then
    if not is_last then
      outdented = { buffer = vim.fn.bufnr(), line = line, from = indent, to = math.min(indent, header_indent(line)) }
    end
    return outdented.to
  end
  local before = is_last and outdented.from
  outdented = nil
  if vim.fn.getline(line):match("%S") then
    return before or -1
  end
  local above = vim.fn.prevnonblank(line - 1)
  return above == 0 and 0 or vim.fn.indent(above) + (opens(above) and vim.fn.shiftwidth() or 0)
end

return M
