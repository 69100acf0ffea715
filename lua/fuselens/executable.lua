-- Finds the server, or installs it from this plug-in's own files.
local M = {}

local checkout = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h")
local environment = vim.fs.joinpath(vim.fn.stdpath("data"), "fuselens")
local PYTHONS = { "python3", "python3.14", "python3.13", "python3.12", "python3.11" }

local function is_executable(program)
  return vim.fn.executable(program) == 1
end

---@return string?
function M.find()
  return vim.iter({ "fuselens", environment .. "/bin/fuselens", checkout .. "/.venv/bin/fuselens" }):find(is_executable)
end

--- The command that Neovim will start, which the user may have replaced; nil if its program is missing.
---@return string[]|function|nil
function M.configured()
  local command = vim.lsp.config.fuselens.cmd
  return (type(command) == "function" or is_executable(command[1])) and command or nil
end

local function is_suitable(python)
  local test = "import sys, ensurepip; assert sys.version_info >= (3, 11)"
  return is_executable(python) and vim.system({ python, "-I", "-c", test }):wait().code == 0
end

local function run(command, on_success)
  local function finish(result)
    if result.code == 0 then
      return on_success()
    end
    vim.notify("Fuselens: the installation failed.\n" .. result.stdout .. result.stderr, vim.log.levels.ERROR)
  end
  vim.system(command, { text = true }, vim.schedule_wrap(finish))
end

---@param on_success fun(program: string)
function M.install(on_success)
  local python = vim.iter(PYTHONS):find(is_suitable)
  if not python then
    return vim.notify("Fuselens: install Python 3.11 or later with its venv module first.", vim.log.levels.ERROR)
  end
  vim.notify("Fuselens: installing the server…")
  run({ python, "-I", "-m", "venv", environment }, function()
    run({ environment .. "/bin/pip", "install", "--quiet", checkout }, function()
      vim.notify("Fuselens: the server is installed.")
      on_success(environment .. "/bin/fuselens")
    end)
  end)
end

return M
