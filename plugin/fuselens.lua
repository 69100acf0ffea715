if vim.g.loaded_fuselens or vim.fn.has("nvim-0.11") == 0 then
  return
end
vim.g.loaded_fuselens = true

vim.filetype.add({ extension = { pseudo = "pseudocode" } })
vim.api.nvim_set_hl(0, "FuselensHighlight", { link = "Search", default = true })

vim.api.nvim_create_user_command("Fuselens", function(command)
  require("fuselens.commands").run(command.fargs, command.bang, command.smods)
end, {
  nargs = "*",
  bang = true,
  desc = "Show an analysis, apply the quick fixes or manage the server",
  complete = function(...)
    return require("fuselens.commands").complete(...)
  end,
})

local group = vim.api.nvim_create_augroup("fuselens", {})

vim.api.nvim_create_autocmd("LspAttach", {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if not client or client.name ~= "fuselens" then
      return
    elseif vim.g.fuselens_annotations == false then
      require("fuselens.hints").refresh(event.buf)
    else
      require("fuselens.annotations").enable(true, event.buf)
    end
  end,
})

vim.api.nvim_create_autocmd("LspDetach", {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == "fuselens" and vim.api.nvim_buf_is_valid(event.buf) then
      require("fuselens.hints").forget(event.buf)
    end
  end,
})

if vim.g.fuselens_autostart ~= false then
  vim.lsp.enable("fuselens")
  vim.api.nvim_create_autocmd("FileType", {
    group = group,
    pattern = { "c", "cpp", "pseudocode" },
    callback = function(event)
      if require("fuselens.headers").is_cplusplus(event.buf) then
        return
      elseif not require("fuselens.executable").configured() then
        vim.notify("Fuselens: no server was found. Run :Fuselens install", vim.log.levels.WARN)
      end
      return true -- Once is enough.
    end,
  })
end
