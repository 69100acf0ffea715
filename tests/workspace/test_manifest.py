import json
from pathlib import Path

from fuselens.rules.rule import Level, all_rules

MANIFEST = Path(__file__).parents[2] / "vscode-extension/package.json"


def test_the_levels_setting_of_vs_code_lists_every_code():
    levels = json.loads(MANIFEST.read_text())["contributes"]["configuration"]["properties"]["fuselens.levels"]
    assert levels["properties"].keys() == {rule.code for rule in all_rules()}
    for code, schema in levels["properties"].items():
        assert schema["enum"] == [level.value for level in Level]
        assert f"`{code}`" in levels["markdownDescription"]
