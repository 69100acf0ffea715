-- Neovim takes a `.h` file for C++. The server tells by its text whether it is.
local M = {}

function M.is_cplusplus(buffer)
  return vim.bo[buffer].filetype == "cpp" and not vim.endswith(vim.api.nvim_buf_get_name(buffer), ".h")
end

--- Once, and not again in later sessions.
local function explain()
  local folder = vim.fn.stdpath("state")
  local mark = vim.fs.joinpath(folder, "fuselens-cplusplus")
  if not vim.uv.fs_stat(mark) then
    vim.notify("Fuselens: C++ is not analysed, only C, its headers and pseudocode.")
    pcall(vim.fn.mkdir, folder, "p")
    pcall(vim.fn.writefile, {}, mark)
  end
end

--- The configuration's `root_dir`: it declines C++, and leaves the folder to `root_markers`.
function M.root_dir(buffer, start)
  if M.is_cplusplus(buffer) then
    explain()
  else
    start(nil)
  end
end

return M
