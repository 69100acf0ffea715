import json

import attrs
import sarif_om

from tests.support.probing import function

# The classes of sarif-om are generated from the 2.1.0 schema: they know each object's members, and the required ones.
CLASSES = {
    "runs": sarif_om.Run,
    "tool": sarif_om.Tool,
    "driver": sarif_om.ToolComponent,
    "rules": sarif_om.ReportingDescriptor,
    "shortDescription": sarif_om.MultiformatMessageString,
    "help": sarif_om.MultiformatMessageString,
    "defaultConfiguration": sarif_om.ReportingConfiguration,
    "invocations": sarif_om.Invocation,
    "toolExecutionNotifications": sarif_om.Notification,
    "results": sarif_om.Result,
    "message": sarif_om.Message,
    "locations": sarif_om.Location,
    "relatedLocations": sarif_om.Location,
    "physicalLocation": sarif_om.PhysicalLocation,
    "artifactLocation": sarif_om.ArtifactLocation,
    "region": sarif_om.Region,
}
FREE_FORM = ("properties", "originalUriBaseIds")


def assert_conforms(data, kind):
    fields = {field.metadata["schema_property_name"]: field for field in attrs.fields(kind)}
    assert {name for name, field in fields.items() if field.default is attrs.NOTHING} <= data.keys() <= fields.keys()
    for name, value in data.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict) and name not in FREE_FORM:
                assert_conforms(each, CLASSES[name])


def test_sarif(fuselens, write):
    write({"my src/é.c": function("f", "/* 😀 */ todo_a") + function("exceeds")})
    log = json.loads(fuselens("check", "my src", "gone.c", "--format", "sarif").stdout)
    assert_conforms(log, sarif_om.SarifLog)
    (run,) = log["runs"]
    first, second = run["results"]
    assert run["tool"]["driver"]["rules"][first["ruleIndex"]]["id"] == first["ruleId"] == "probe"
    assert (first["level"], second["level"]) == ("warning", "note")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20src/%C3%A9.c", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 1, "startColumn": 28, "endLine": 1, "endColumn": 34},
    }
    assert not run["invocations"][0]["executionSuccessful"]
