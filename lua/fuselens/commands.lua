-- The :Fuselens command.
local M = {}

local client = require("fuselens.client")

--- Every subcommand, in the order of the menu. One that is no action is a view.
local SUBCOMMANDS = {
  { "lens", "Run the lens of this line" },
  { "findings", "List the findings, best gain first" },
  { "fix", "Apply all quick fixes in the buffer" },
  { "graph", "Show what depends on what" },
  { "iterations", "Show the dependences between neighbouring loops" },
  { "traffic", "Show array reads and writes, before and after the fixes" },
  { "storage", "Show lifetimes, and the storage that they can share" },
  { "stack", "Show how much stack a call needs" },
  { "matrix", "Show the dependences as a matrix" },
  { "flow", "Show the control-flow graph" },
  { "tasks", "Show how workers could share the statements" },
  { "chain", "Show the conjugate chain of straight-line pseudocode" },
  { "postfix", "Show the postfix form" },
  { "tree", "Show the syntax tree" },
  { "hints", "Turn hints and lenses off or on" },
  { "restart", "Restart the server" },
  { "install", "Install the server" },
  { "log", "Open the log" },
}
local NAMES = vim.tbl_map(function(subcommand)
  return subcommand[1]
end, SUBCOMMANDS)
local FORMATS = { "csv", "dot", "json" }
local MATRICES = { "S", "SR", "ST", "L" }
local ACTIONS = {
  findings = require("fuselens.findings").show,
  fix = client.fix_all,
  hints = require("fuselens.annotations").toggle,
  install = client.install,
  lens = vim.lsp.codelens.run,
  log = function()
    vim.cmd.split(vim.fn.fnameescape(vim.lsp.log.get_filename()))
  end,
  restart = client.restart,
}

local function reject(message)
  vim.notify("Fuselens: " .. message .. ". See :help :Fuselens", vim.log.levels.ERROR)
end

local function offer(as_picture, modifiers)
  local function label(subcommand)
    return ("%-10s  %s"):format(unpack(subcommand))
  end
  vim.ui.select(SUBCOMMANDS, { prompt = "Fuselens", format_item = label }, function(chosen)
    if chosen then
      M.run({ chosen[1] }, as_picture, modifiers)
    end
  end)
end

---@param words string[]
---@param as_picture boolean
function M.run(words, as_picture, modifiers)
  local name = table.remove(words, 1)
  if not name then
    return offer(as_picture, modifiers)
  elseif ACTIONS[name] then
    return ACTIONS[name]()
  elseif not vim.list_contains(NAMES, name) then
    return reject(("there is no subcommand `%s`"):format(name))
  end
  local request = { view = name, format = as_picture and "svg" or "text", sizes = vim.empty_dict() }
  for _, word in ipairs(words) do
    local size, value = word:match("^([^=]+)=(%d+)$")
    if size then
      request.sizes[size] = tonumber(value)
    elseif vim.list_contains(FORMATS, word) and not as_picture then
      request.format = word
    elseif name == "matrix" and vim.list_contains(MATRICES, word:upper()) then
      request.kind = word:upper()
    elseif name == "tasks" and word:match("^[1-9]%d*$") then
      request.workers = tonumber(word)
    else
      return reject(("`%s` does not take `%s`"):format(name, word))
    end
  end
  require("fuselens.views").show(request, modifiers)
end

function M.complete(lead, line, column)
  local name = line:sub(1, column):match("Fus%a*!?%s+(%S+)%s")
  local candidates = name == "matrix" and MATRICES or name and {} or NAMES
  return vim.fn.sort(vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates))
end

return M
