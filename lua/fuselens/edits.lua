-- Drops an edit that was made for an older text. Neovim checks no version until a buffer's first change has been sent.
local M = {}

local STALE = "the file has changed since this was offered"

---@param edit lsp.WorkspaceEdit?
local function is_stale(edit)
  local document = vim.tbl_get(edit or {}, "documentChanges", 1, "textDocument")
  return document and document.version ~= vim.lsp.util.buf_versions[vim.uri_to_bufnr(document.uri)]
end

--- The handler of `workspace/applyEdit`.
function M.apply(err, params, context)
  if is_stale(params.edit) then
    return { applied = false, failureReason = STALE }
  end
  return vim.lsp.handlers["workspace/applyEdit"](err, params, context)
end

--- Neovim applies a resolved action in a callback of its own, which no handler can replace.
---@param client vim.lsp.Client
function M.guard_actions(client)
  local request = client.request
  function client:request(method, params, handler, ...)
    if method ~= "codeAction/resolve" or not handler then
      return request(self, method, params, handler, ...)
    end
    return request(self, method, params, function(err, action, ...)
      if action and is_stale(action.edit) then
        return handler({ code = vim.lsp.protocol.ErrorCodes.ContentModified, message = STALE }, nil, ...)
      end
      return handler(err, action, ...)
    end, ...)
  end
end

return M
