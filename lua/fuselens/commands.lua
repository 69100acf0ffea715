-- The :Fuselens command.
local M = {}

local client = require("fuselens.client")

local VIEWS =
  { "chain", "flow", "graph", "iterations", "matrix", "postfix", "stack", "storage", "tasks", "traffic", "tree" }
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

---@param words string[]
---@param as_picture boolean
function M.run(words, as_picture, modifiers)
  local name = table.remove(words, 1)
  if ACTIONS[name] then
    return ACTIONS[name]()
  elseif not vim.list_contains(VIEWS, name) then
    return reject(("there is no subcommand `%s`"):format(name))
  end
  local request = { view = name, format = as_picture and "svg" or "text", sizes = vim.empty_dict() }
  for _, word in ipairs(words) do
    local size, value = word:match("^([^=]+)=(%d+)$")
    if size then
      request.sizes[size] = tonumber(value)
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
  local candidates = name == "matrix" and MATRICES or name and {} or vim.list_extend(vim.tbl_keys(ACTIONS), VIEWS)
  return vim.fn.sort(vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates))
end

return M
