"""`show chain`: preimages, images, empty operators, the conjugate chain and the cells that are needed."""

from dataclasses import asdict

from fuselens.analysis.chains import Cells, cells, chain
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.render.chains import cells_summary, conjugate
from fuselens.render.listing import place_of, table
from fuselens.render.view import Json, View, ViewRequest


def _data(subject: Subject, request: ViewRequest) -> Json:
    if not (found := chain(subject)):
        raise Refused("this is no chain: a chain is pseudocode with an output, and without loops, branches or arrays")
    operators = [
        {
            "id": number,
            **place_of(subject, request, link.operator.span),
            "text": link.operator.text,
            "fetches": [{"cell": fetch.name.symbol.name, "preimage": fetch.preimage} for fetch in link.fetches],
            "images": link.images,
            "empty": link.empty,
        }
        for number, link in found.links.items()
    ]
    return {
        "operators": operators,
        "conjugate": [conjugate(found, link) for link in found.links.values()],
        "well_organised": found.well_organised,
        "cells": asdict(cells(found)),
    }


def _text(data: Json) -> str:
    rows = [["#", "operator", "preimages", "images"]]
    for operator in data["operators"]:
        preimages = ", ".join(f"{fetch['cell']}: {fetch['preimage'] or 'none'}" for fetch in operator["fetches"])
        images = ", ".join(map(str, operator["images"])) + " (empty)" * operator["empty"]
        rows.append([str(operator["id"]), operator["text"], preimages, images.strip()])
    summary = [
        f"conjugate chain: {'; '.join(data['conjugate'])}",
        f"well organised: {'yes' if data['well_organised'] else 'no, a fetch has no preimage'}",
        cells_summary(Cells(**data["cells"])),
    ]
    return "\n".join([*table(rows), "", *summary, ""])


VIEW = View("chain", "a chain's preimages, its conjugate and the cells that it needs", _data, {"text": _text})
