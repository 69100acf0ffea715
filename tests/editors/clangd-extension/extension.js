const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = async (context) => {
  const server = { command: "clangd-22", args: ["--log=error", "--background-index=false"] };
  const client = new LanguageClient("clangd", server, { documentSelector: [{ language: "c", scheme: "file" }] });
  context.subscriptions.push(client);
  await client.start();
};
