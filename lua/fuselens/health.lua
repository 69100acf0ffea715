-- :checkhealth fuselens
local M = {}

--- The last target that the server named for each C file.
local targets = {}

function M.on_status(status)
  targets[vim.uri_to_fname(status.uri)] = status.target
end

local function report_target(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  local target = targets[name]
  if target then
    local known = target.triple ~= ""
    vim.health.info(
      ("Target of %s: %s, because %s.%s"):format(
        vim.fn.fnamemodify(name, ":~:."),
        known and target.triple or "unknown",
        target.reason,
        known and "" or " Fixes hold for every common build."
      )
    )
  end
end

local function check_executable()
  local command = require("fuselens.executable").configured()
  if not command then
    return vim.health.error("No server was found", "Run :Fuselens install, or put `fuselens` on PATH")
  elseif type(command) == "function" then
    return vim.health.info("A function in your configuration starts the server")
  end
  local result = vim.system({ command[1], "--version" }, { text = true }):wait(30000)
  if result.code == 0 then
    vim.health.ok(("%s (%s)"):format(vim.trim(result.stdout), vim.fn.exepath(command[1])))
  else
    vim.health.error(command[1] .. " does not run:\n" .. result.stderr, "Run :Fuselens install")
  end
end

function M.check()
  vim.health.start("Fuselens")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Neovim 0.11 or later is needed")
  end
  check_executable()
  local clients = vim.lsp.get_clients({ name = "fuselens" })
  for _, client in ipairs(clients) do
    local buffers = vim.tbl_count(client.attached_buffers)
    vim.health.ok(("Running for %s, buffers attached: %d"):format(client.root_dir or "single files", buffers))
    for buffer in vim.spairs(client.attached_buffers) do
      report_target(buffer)
    end
  end
  if #clients == 0 then
    vim.health.info("Not running. It starts for C and pseudocode files; :Fuselens log shows its messages.")
  end
  if vim.g.fuselens_annotations == false then
    vim.health.info("Hints and lenses are off. :Fuselens hints turns them on.")
  end
end

return M
