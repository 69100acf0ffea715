-- The buffer's findings in the location list: faults first, and then the greatest gains.
local M = {}

local TYPES = { "E", "W", "I", "N" }

function M.show()
  local client = require("fuselens.client").current()
  if not client then
    return
  end
  local buffer, window = vim.api.nvim_get_current_buf(), vim.api.nvim_get_current_win()
  local params = { textDocument = vim.lsp.util.make_text_document_params(buffer) }
  client:request("fuselens/findings", params, function(failure, findings)
    if failure or #findings == 0 then
      return vim.notify("Fuselens: " .. (failure and failure.message or "this file has no findings"))
    elseif not vim.api.nvim_win_is_valid(window) then
      return
    end
    local items = vim.tbl_map(function(finding)
      local start, name = finding.range.start, finding["function"]
      local line = vim.api.nvim_buf_get_lines(buffer, start.line, start.line + 1, false)[1] or ""
      return {
        bufnr = buffer,
        lnum = start.line + 1,
        col = vim.str_byteindex(line, client.offset_encoding, start.character, false) + 1,
        type = TYPES[finding.severity],
        text = (type(name) == "string" and name .. ": " or "") .. finding.message,
      }
    end, findings)
    vim.fn.setloclist(window, {}, " ", { title = "Fuselens: best gain first", items = items })
    vim.api.nvim_set_current_win(window)
    vim.cmd.lopen()
  end, buffer)
end

return M
