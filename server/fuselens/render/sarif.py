"""The JSON report of `fuselens check` as SARIF 2.1.0."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from fuselens.render import markdown
from fuselens.render.view import Json
from fuselens.rules.rule import Level, Rule, all_rules

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_BASE = "%SRCROOT%"
_LONGEST_DESCRIPTION = 1000
"""GitHub's code scanning takes no more."""
_LEVELS = {Level.ERROR: "error", Level.WARNING: "warning"}


def sarif(report: Json) -> Json:
    rules = all_rules()
    indices = {rule.code: index for index, rule in enumerate(rules)}
    notifications = [
        {"level": "error", "message": _message(error["message"]), "locations": [_location(error["path"])]}
        for error in report["errors"]
    ]
    if skipped := report["cplusplus"]:
        message = _message("C++ is not analysed.")
        notifications.append({"level": "note", "message": message, "locations": list(map(_location, skipped))})
    run = {
        "tool": {"driver": {"name": "Fuselens", "version": report["fuselens"], "rules": list(map(_rule, rules))}},
        "invocations": [{"executionSuccessful": not report["errors"], "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {_BASE: {"uri": Path.cwd().as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [
            _result(file["path"], finding, indices[finding["code"]])
            for file in report["files"]
            for finding in file["findings"]
        ],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def summary_of(rule: Rule) -> str:
    """The first sentence of its documentation."""
    return re.split(r"(?<=\.) ", " ".join(rule.documentation.split()))[0]


def _rule(rule: Rule) -> Json:
    level = rule.default_level if isinstance(rule.default_level, Level) else Level.HINT
    # The links lead to other pages of the manual, which a viewer does not have.
    documentation = markdown.without_links(rule.documentation).strip()
    prose = " ".join(documentation.partition("```")[0].split())
    if len(prose) > _LONGEST_DESCRIPTION:
        prose = prose[: prose.rfind(". ", 0, _LONGEST_DESCRIPTION) + 1]
    return {
        "id": rule.code,
        "shortDescription": _message(markdown.plain(summary_of(rule))),
        "fullDescription": _message(markdown.plain(prose)),
        "help": _message(markdown.plain(documentation)) | {"markdown": _without_placeholders(documentation)},
        "defaultConfiguration": {"enabled": level is not Level.OFF, "level": _LEVELS.get(level, "note")},
    }


def _result(path: str, finding: Json, index: int) -> Json:
    return {
        "ruleId": finding["code"],
        "ruleIndex": index,
        "level": _LEVELS.get(Level(finding["level"]), "note"),
        "message": _message(finding["message"]),
        "locations": [_location(path, finding)],
        "relatedLocations": [
            {"id": number, **_location(path, related), "message": _message(related["message"])}
            for number, related in enumerate(finding["related"], 1)
        ],
        "properties": {"fuselensLevel": finding["level"]},
    }


def _message(text: str) -> Json:
    """Escapes a message, since SARIF reads `[a](b)` as a link."""
    return {"text": _without_placeholders(text.replace("](", "] ("))}


def _without_placeholders(text: str) -> str:
    """SARIF reads `{0}` as a placeholder, so a brace that stands for itself is doubled."""
    return text.replace("{", "{{").replace("}", "}}")


def _location(path: str, place: Json | None = None) -> Json:
    file = Path(os.path.abspath(path))
    artifact = {"uri": file.as_uri()}
    if file.is_relative_to(Path.cwd()):
        artifact = {"uri": quote(os.fsencode(file.relative_to(Path.cwd()))), "uriBaseId": _BASE}
    location: Json = {"artifactLocation": artifact}
    if place:
        names = {"startLine": "line", "startColumn": "column", "endLine": "end_line", "endColumn": "end_column"}
        location["region"] = {name: place[ours] for name, ours in names.items()}
    return {"physicalLocation": location}
