vim.bo.commentstring = "# %s"
vim.bo.comments = ":#,://,:▷"
vim.bo.autoindent = true
vim.bo.indentexpr = "v:lua.require'fuselens.indent'.of(v:lnum)"
vim.bo.indentkeys = "o,O,*<Return>,0=~end,0=~else,0=~elif,0=~elsif,0=~until,0=~wend"
vim.b.undo_ftplugin = "setlocal commentstring< comments< autoindent< indentexpr< indentkeys<"
