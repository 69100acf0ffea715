-- Draws the server's inlay hints. Neovim's own switch is for a whole buffer, so it would turn clangd's on and off too.
local M = {}

local namespace = vim.api.nvim_create_namespace("fuselens.hints")

--- For each buffer, the text that its hints were last asked for, or false while they are off.
---@type table<integer, integer|false>
local asked = {}

local function is_wanted(buffer)
  local own = vim.b[buffer].fuselens_annotations
  return own or (own == nil and vim.lsp.inlay_hint.is_enabled({ bufnr = buffer }))
end

function M.clear(buffer)
  asked[buffer] = false
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
end

local function draw(buffer, hints, encoding)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local lines = vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
  for _, hint in ipairs(hints) do
    local row = hint.position.line
    local column = vim.str_byteindex(lines[row + 1], encoding, hint.position.character, false)
    vim.api.nvim_buf_set_extmark(buffer, namespace, row, column, {
      virt_text = { { " " }, { hint.label, "LspInlayHint" } },
      virt_text_pos = "inline",
      right_gravity = false,
      invalidate = true,
    })
  end
end

--- Asks again, or removes the hints if they are off. Until the answer comes, the old ones move with the text.
function M.refresh(buffer)
  local client = vim.lsp.get_clients({ name = "fuselens", bufnr = buffer })[1]
  if not (client and is_wanted(buffer)) then
    return vim.api.nvim_buf_is_valid(buffer) and M.clear(buffer)
  end
  local version = vim.lsp.util.buf_versions[buffer]
  asked[buffer] = version
  local range = {
    start = { line = 0, character = 0 },
    ["end"] = { line = vim.api.nvim_buf_line_count(buffer), character = 0 },
  }
  local params = { textDocument = vim.lsp.util.make_text_document_params(buffer), range = range }
  client:request("textDocument/inlayHint", params, function(failure, hints)
    local is_current = asked[buffer] == version and vim.lsp.util.buf_versions[buffer] == version
    if not failure and is_current and vim.api.nvim_buf_is_loaded(buffer) then
      draw(buffer, hints or {}, client.offset_encoding)
    end
  end, buffer)
end

--- Asking as an analysis starts gets the other functions' hints without waiting for a slow one.
function M.on_status(status)
  local buffer = vim.uri_to_bufnr(status.uri)
  if status.state == "busy" and vim.fn.bufwinid(buffer) ~= -1 then
    M.refresh(buffer)
  end
end

--- The handler of `workspace/inlayHint/refresh`, which follows every analysis. A hidden buffer waits until it is shown.
function M.on_refresh(_, _, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  for buffer in pairs(client and client.attached_buffers or {}) do
    if vim.fn.bufwinid(buffer) ~= -1 then
      M.refresh(buffer)
    else
      asked[buffer] = false
    end
  end
  return vim.NIL
end

--- Keeps Neovim from drawing the same hints a second time.
---@param client vim.lsp.Client
function M.take_over(client)
  client.server_capabilities.inlayHintProvider = nil
end

function M.forget(buffer)
  M.clear(buffer)
  asked[buffer] = nil
end

-- No event tells that Neovim's switch was thrown, so each window is looked at as it is drawn.
vim.api.nvim_set_decoration_provider(namespace, {
  on_win = function(_, _, buffer)
    if asked[buffer] ~= nil and (asked[buffer] ~= false) ~= is_wanted(buffer) then
      asked[buffer] = nil
      vim.schedule(function()
        M.refresh(buffer)
      end)
    end
    return false
  end,
})

return M
