# The VS Code extension, and the tests that drive real editors.

.PHONY: vsix lint-extension test-editors test-neovim test-vscode

EXTENSION = vscode-extension
NODE_MODULES = $(EXTENSION)/node_modules/.package-lock.json

$(NODE_MODULES): $(EXTENSION)/package-lock.json
	cd $(EXTENSION) && npm ci --no-audit --no-fund

# Builds vscode-extension/fuselens.vsix, with the server's wheel inside.
vsix: setup $(NODE_MODULES)
	rm -rf $(EXTENSION)/dist build/lib*
	$(VENV)/bin/pip wheel --quiet --no-deps --wheel-dir $(EXTENSION)/dist .
	cp LICENSE $(EXTENSION)/dist/
	cd $(EXTENSION) && npm run --silent package

lint-extension: $(NODE_MODULES)
	cd $(EXTENSION) && npm run --silent lint

# .ci/editors installs the editors into .editors/. The two editors' tests run side by side, which saves a little.
test-editors: vsix
	bash .ci/editors
	$(MAKE) --jobs 2 --output-sync test-neovim test-vscode

test-neovim:
	$(VENV)/bin/pytest -m editors tests/editors

test-vscode:
	FUSELENS_NO_CACHE=1 FUSELENS=$(abspath $(VENV))/bin/fuselens node --test --test-concurrency=2 --test-reporter=spec tests/editors/*.test.mjs
