---@type vim.lsp.Config
return {
  cmd = { require("fuselens.executable").find() or "fuselens", "server", "--stdio" },
  filetypes = { "c", "pseudocode" },
  root_markers = { "fuselens.toml", "compile_commands.json", "compile_flags.txt", ".git" },
  init_options = { statusNotifications = true },
  capabilities = { workspace = { workspaceEdit = { documentChanges = true } } },
  on_init = require("fuselens.edits").guard_actions,
  handlers = {
    ["workspace/applyEdit"] = require("fuselens.edits").apply,
    ["fuselens/status"] = function(_, status)
      require("fuselens.health").on_status(status)
      require("fuselens.annotations").on_status(status)
    end,
  },
  commands = {
    ["fuselens.highlight"] = function(command, context)
      require("fuselens.annotations").highlight(command.arguments[1].ranges, context)
    end,
    ["fuselens.showView"] = function(command)
      local argument = command.arguments[1]
      require("fuselens.views").show({ view = argument.view, position = argument.position })
    end,
  },
}
