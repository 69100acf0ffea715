-- Hints, lenses and highlights. Neovim shows no lenses until it is asked to.
local M = {}

local namespace = vim.api.nvim_create_namespace("fuselens.highlight")
local codelens = vim.lsp.codelens

--- For Neovim 0.11, whose own refresh does nothing while an earlier one is unanswered.
local function refresh_lenses(buffer)
  local params = { textDocument = vim.lsp.util.make_text_document_params(buffer) }
  for _, client in ipairs(vim.lsp.get_clients({ name = "fuselens", bufnr = buffer })) do
    client:request("textDocument/codeLens", params, function(...)
      if vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].fuselens_annotations then
        codelens.on_codelens(...)
      end
    end, buffer)
  end
end

---@param on boolean
---@param buffer integer
function M.enable(on, buffer)
  vim.b[buffer].fuselens_annotations = on
  require("fuselens.hints").refresh(buffer)
  if codelens.enable then
    codelens.enable(on, { bufnr = buffer })
  elseif on then
    refresh_lenses(buffer)
  else
    for _, client in ipairs(vim.lsp.get_clients({ name = "fuselens", bufnr = buffer })) do
      codelens.clear(client.id, buffer)
    end
  end
end

function M.toggle()
  vim.g.fuselens_annotations = vim.g.fuselens_annotations == false
  for _, client in ipairs(vim.lsp.get_clients({ name = "fuselens" })) do
    for buffer in pairs(client.attached_buffers) do
      M.enable(vim.g.fuselens_annotations, buffer)
    end
  end
end

--- Neovim 0.11 never refreshes lenses by itself.
function M.on_status(status)
  if not codelens.enable and status.state == "idle" then
    refresh_lenses(vim.uri_to_bufnr(status.uri))
  end
end

--- Neovim 0.11 wipes a line's lenses to run one, and draws them again only after a command of the server's.
function M.restore_lenses(context)
  if not codelens.enable then
    refresh_lenses(context.bufnr)
  end
end

--- Marks the ranges until the text changes, or until the same lens is run again.
---@param ranges lsp.Range[]
function M.highlight(ranges, context)
  local buffer = context.bufnr
  local function clear()
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    vim.b[buffer].fuselens_highlighted = nil
  end
  local again = vim.deep_equal(vim.b[buffer].fuselens_highlighted, ranges)
  clear()
  if again then
    return
  end
  local encoding = vim.lsp.get_client_by_id(context.client_id).offset_encoding
  local function place(position)
    local line = vim.api.nvim_buf_get_lines(buffer, position.line, position.line + 1, false)[1] or ""
    return { position.line, vim.str_byteindex(line, encoding, position.character, false) }
  end
  for _, range in ipairs(ranges) do
    vim.hl.range(buffer, namespace, "FuselensHighlight", place(range.start), place(range["end"]))
  end
  vim.b[buffer].fuselens_highlighted = ranges
  vim.api.nvim_create_autocmd({ "TextChanged", "InsertEnter" }, { buffer = buffer, once = true, callback = clear })
end

return M
