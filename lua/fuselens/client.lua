-- The running server.
local M = {}

--- The current buffer's client. Says so if there is none.
---@return vim.lsp.Client?
function M.current()
  local client = vim.lsp.get_clients({ name = "fuselens", bufnr = 0 })[1]
  if not client and require("fuselens.headers").is_cplusplus(0) then
    vim.notify("Fuselens: C++ is not analysed.", vim.log.levels.WARN)
  elseif not client then
    vim.notify("Fuselens: no server is attached to this buffer. See :checkhealth fuselens", vim.log.levels.WARN)
  end
  return client
end

function M.restart()
  local clients = vim.lsp.get_clients({ name = "fuselens" })
  for _, client in ipairs(clients) do
    client:stop(true)
  end
  vim.wait(2000, function()
    return #vim.lsp.get_clients({ name = "fuselens" }) == 0
  end)
  vim.lsp.enable("fuselens")
  vim.cmd.doautoall("nvim.lsp.enable FileType")
end

function M.install()
  require("fuselens.executable").install(function(program)
    vim.lsp.config("fuselens", { cmd = { program, "server", "--stdio" } })
    M.restart()
  end)
end

function M.fix_all()
  local client = M.current()
  if client then
    client:exec_cmd({ title = "Fix all", command = "fuselens.fixAll", arguments = { { uri = vim.uri_from_bufnr(0) } } })
  end
end

return M
