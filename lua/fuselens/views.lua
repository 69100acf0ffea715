-- The server's views: as text in a scratch buffer, or as a picture in the system's viewer.
local M = {}

local scratch

local function open_text(text, name, modifiers)
  if not (scratch and vim.api.nvim_buf_is_valid(scratch)) then
    scratch = vim.api.nvim_create_buf(false, true)
    vim.bo[scratch].bufhidden = "wipe"
    vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = scratch, desc = "Close the view" })
  end
  local lines = vim.split(text, "\n", { trimempty = true })
  vim.bo[scratch].modifiable = true
  vim.api.nvim_buf_set_lines(scratch, 0, -1, false, lines)
  vim.bo[scratch].modifiable = false
  vim.api.nvim_buf_set_name(scratch, "fuselens://" .. name)
  if vim.fn.bufwinid(scratch) == -1 then
    vim.cmd.sbuffer({ scratch, mods = modifiers })
    vim.wo[0][0].wrap = false
    vim.wo[0][0].number = false
    vim.bo[scratch].filetype = "fuselens"
  else
    vim.api.nvim_set_current_win(vim.fn.bufwinid(scratch))
  end
end

local function open_picture(svg)
  local file = vim.fn.tempname() .. ".svg"
  vim.fn.writefile(vim.split(svg, "\n"), file)
  local _, failure = vim.ui.open(file)
  if failure then
    vim.notify("Fuselens: no viewer was found. The picture is in " .. file, vim.log.levels.WARN)
  end
end

--- Shows a view of the function at the cursor.
---@param request { view: string, format?: string, kind?: string, workers?: integer, sizes?: table, position?: table }
---@param modifiers? table As in `:vertical Fuselens graph`.
function M.show(request, modifiers)
  local client = require("fuselens.client").current()
  if not client then
    return
  end
  local cursor = vim.lsp.util.make_position_params(0, client.offset_encoding)
  local command = "`:Fuselens " .. request.view
  local spelling = { set = command .. " NAME=N`", json = command .. " json`" }
  local params = vim.tbl_extend("force", cursor, { format = "text", spelling = spelling }, request)
  client:request("fuselens/view", params, function(failure, result)
    if failure or type(result.refusal) == "string" then
      vim.notify("Fuselens: " .. (failure and failure.message or result.refusal), vim.log.levels.WARN)
    elseif params.format == "svg" then
      open_picture(result.text)
    else
      open_text(result.text or vim.json.encode(result.data), request.view .. "/" .. result["function"], modifiers)
    end
  end, 0)
end

return M
