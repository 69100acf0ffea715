---@type vim.lsp.Config
return {
  cmd = { require("fuselens.executable").find() or "fuselens", "server", "--stdio" },
  filetypes = { "c", "cpp", "pseudocode" },
  root_dir = require("fuselens.headers").root_dir,
  root_markers = { "fuselens.toml", "compile_commands.json", "compile_flags.txt", ".git" },
  -- Neovim hides a link's address, but wraps the line as if it were shown.
  init_options = { statusNotifications = true, hoverLinks = false },
  capabilities = { workspace = { workspaceEdit = { documentChanges = true } } },
  on_init = function(client)
    require("fuselens.edits").guard_actions(client)
    require("fuselens.hints").take_over(client)
  end,
  handlers = {
    ["workspace/applyEdit"] = require("fuselens.edits").apply,
    ["workspace/inlayHint/refresh"] = require("fuselens.hints").on_refresh,
    ["fuselens/status"] = function(_, status)
      require("fuselens.hints").on_status(status)
      require("fuselens.health").on_status(status)
      require("fuselens.annotations").on_status(status)
    end,
  },
  commands = {
    ["fuselens.highlight"] = function(command, context)
      require("fuselens.annotations").highlight(command.arguments[1].ranges, context)
      require("fuselens.annotations").restore_lenses(context)
    end,
    ["fuselens.showView"] = function(command, context)
      local argument = command.arguments[1]
      require("fuselens.views").show({ view = argument.view, position = argument.position })
      require("fuselens.annotations").restore_lenses(context)
    end,
  },
}
