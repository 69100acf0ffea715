-- Keeps the inlay hints of two servers right in one buffer.
--
-- Neovim draws every server's hints as soon as the first server answers, and draws each line once. So the slower
-- server's old hints are drawn on new text, which is an error past a line's end, and its new ones are not drawn.
local M = {}

local METHOD = "textDocument/inlayHint"

local function servers(buffer)
  return vim.lsp.get_clients({ bufnr = buffer, method = METHOD })
end

local function drop_if_stale(buffer)
  local lines = vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
  local stale = vim.iter(vim.lsp.inlay_hint.get({ bufnr = buffer })):any(function(hint)
    local position = hint.inlay_hint.position
    return position.character > #(lines[position.line + 1] or "")
  end)
  for _, client in ipairs(stale and servers(buffer) or {}) do
    local version = vim.lsp.util.buf_versions[buffer]
    vim.lsp.handlers[METHOD](nil, {}, { bufnr = buffer, client_id = client.id, version = version })
  end
end

local function is_waiting(client, buffer)
  return vim.iter(pairs(client.requests)):any(function(_, request)
    return request.method == METHOD and request.bufnr == buffer and request.type == "pending"
  end)
end

--- A refresh draws again, but also asks again; the answers to that must not start another.
local function redraw_when_answered(buffer)
  local clients = vim.api.nvim_buf_is_loaded(buffer) and servers(buffer) or {}
  if #clients < 2 or vim.iter(clients):any(function(client) return is_waiting(client, buffer) end) then
    return
  end
  local state = vim.b[buffer]
  if state.fuselens_redrawn ~= state.changedtick then
    state.fuselens_redrawn = state.changedtick
    vim.lsp.handlers["workspace/inlayHint/refresh"](nil, vim.NIL, { client_id = clients[1].id })
  end
end

function M.watch(buffer)
  vim.b[buffer].fuselens_redrawn = nil
  local group = vim.api.nvim_create_augroup("fuselens.hints", { clear = false })
  vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
  vim.api.nvim_create_autocmd({ "LspNotify", "LspRequest" }, {
    group = group,
    buffer = buffer,
    callback = function(event)
      local request = event.data.request
      if event.data.method == "textDocument/didChange" then
        drop_if_stale(buffer)
      elseif request and request.method == METHOD and request.type == "complete" then
        vim.schedule(function() redraw_when_answered(buffer) end)
      end
    end,
  })
end

return M
