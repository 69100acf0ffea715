import json
import re

import attrs
import sarif_om

from fuselens.render.sarif import sarif
from tests.support.probing import function

# The classes of sarif-om are generated from the 2.1.0 schema: they know each object's members, and the required ones.
CLASSES = {
    "runs": sarif_om.Run,
    "tool": sarif_om.Tool,
    "driver": sarif_om.ToolComponent,
    "rules": sarif_om.ReportingDescriptor,
    "shortDescription": sarif_om.MultiformatMessageString,
    "fullDescription": sarif_om.MultiformatMessageString,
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


def strings(data):
    """Every message string, each with whether it is Markdown."""
    for name, value in data.items() if isinstance(data, dict) else enumerate(data):
        if name in ("text", "markdown"):
            yield value, name == "markdown"
        elif isinstance(value, dict | list):
            yield from strings(value)


def test_messages_follow_section_3_11():
    place = {"line": 1, "column": 1, "end_line": 1, "end_column": 2, "message": "`{0}` and `f[i](1)`"}
    finding = {"code": "contour", "level": "hint", "related": [place], **place}
    files, errors = [{"path": "a.c", "findings": [finding]}], [{"path": "{a}.c", "message": "{a}.c: gone"}]
    log = sarif({"fuselens": "1", "files": files, "errors": errors, "cplusplus": []})
    assert log["runs"][0]["results"][0]["message"]["text"] == "`{{0}}` and `f[i] (1)`"
    for text, is_markdown in strings(log):
        assert not re.search("[{}]", re.sub("{{|}}", "", text))
        assert "](" not in text
        assert is_markdown or "```" not in text
    for rule in log["runs"][0]["tool"]["driver"]["rules"]:
        assert rule["fullDescription"]["text"].startswith(rule["shortDescription"]["text"])
        assert len(rule["fullDescription"]["text"]) <= 1024  # GitHub takes no more.


def test_cplusplus_is_named_once_and_is_no_failure(fuselens, write):
    header = "namespace dsp {\nclass A { int f() { for (auto x : v) g(x); } };\n}\n"
    write({"a.h": header, "b.cpp": "", "c.hpp": "", "d.cc": "", "plain.h": function("f")})
    done = fuselens("check", ".", "--format", "sarif", "-j1")
    assert done.stderr == "fuselens: C++ is not analysed, so 4 files were left out: a.h, b.cpp, c.hpp, ...\n"
    log = json.loads(done.stdout)
    assert_conforms(log, sarif_om.SarifLog)
    (invocation,) = log["runs"][0]["invocations"]
    (note,) = invocation["toolExecutionNotifications"]
    assert (note["level"], len(note["locations"]), invocation["executionSuccessful"]) == ("note", 4, True)
    assert (done.returncode, log["runs"][0]["results"]) == (0, [])
    shown = fuselens("show", "graph", "a.h")
    assert shown.stderr == "fuselens: a.h was not analysed: it is C++ (line 1 has `namespace dsp {`)\n"
    assert shown.returncode == 2
