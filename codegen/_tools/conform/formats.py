"""Write a report as JSON, JUnit XML or an HTML page, and read a JSON report back."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from dataclasses import asdict, fields
from importlib import resources
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jinja2

from .model import Case, Check, ConformError, Failure, Result, Status
from .report import Report, Verdict, percent
from .selection import DTYPES

_VERSION = 1
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def _record(report: Report, verdict: Verdict) -> dict[str, Any]:
    """A result with its empty fields left out."""
    result = verdict.result
    record = asdict(result.case) | asdict(result)
    del record["case"]
    record["failures"] = [
        asdict(failure) | {"script": report.script(result.case, failure)}
        for failure in result.failures
    ]
    record["known"] = verdict.known and verdict.known.reason
    record["finding"] = verdict.finding
    return {key: value for key, value in record.items() if value}


def to_json(report: Report) -> str:
    document = {
        "version": _VERSION,
        "backend": asdict(report.backend),
        "passed": report.passed,
        "seconds": round(report.seconds, 1),
        "table": [asdict(row) for row in report.rows],
        "core": (
            {"total": len(report.core), "not_native": report.core_not_native}
            if report.core
            else None
        ),
        "results": [_record(report, verdict) for verdict in report.verdicts],
    }
    return json.dumps(document, indent=1) + "\n"


def read_results(path: Path, package: str) -> tuple[list[Result], bool]:
    """A JSON report's results, and whether its backend counted staged calls."""
    try:
        document = json.loads(path.read_bytes())
        if document["version"] != _VERSION:
            raise ValueError(f"its version is {document['version']!r}")
        theirs = document["backend"]["package"]
        results = [_result(record) for record in document["results"]]
    except OSError as error:
        raise ConformError(f"{path}: {error.strerror}. Write a report with --json first.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise ConformError(
            f"{path} is not a report written by --json ({type(error).__name__}: {error})."
        ) from None
    if theirs != package:
        raise ConformError(f"{path} is a report on {theirs}, not on {package}.")
    return results, bool(document["backend"].get("counts_staging"))


def _result(record: dict[str, Any]) -> Result:
    if record["dtype"] not in DTYPES:
        raise ValueError(f"unknown dtype {record['dtype']!r}")
    values = {field.name: record[field.name] for field in fields(Result) if field.name in record}
    values |= {key: tuple(record.get(key, ())) for key in ("fallbacks", "decompositions", "staged")}
    values["case"] = Case(record["operator"], record["dtype"], Check(record["check"]))
    values["status"] = Status(record["status"])
    values["failures"] = tuple(
        Failure(**{field.name: failure[field.name] for field in fields(Failure)})
        for failure in record.get("failures", ())
    )
    return Result(**values)


def to_junit(report: Report) -> str:
    suite = ElementTree.Element("testsuite", name=report.backend.package)
    for verdict in report.verdicts:
        result, case = verdict.result, verdict.result.case
        test = ElementTree.SubElement(
            suite,
            "testcase",
            classname=case.operator,
            name=f"{case.check}[{case.dtype}]",
            time=str(result.seconds),
        )
        if verdict.finding:
            broke = result.status.is_failure and result.status is not Status.WRONG
            message = result.failures[0].message if result.failures else verdict.finding
            element = ElementTree.SubElement(
                test, "error" if broke else "failure", type=result.status.value, message=message
            )
            details = [f"{f.message}\n\n{report.script(case, f)}" for f in result.failures]
            if result.fallbacks:
                details.append(f"Ran on the CPU: {', '.join(result.fallbacks)}")
            element.text = "\n".join(details)
        elif verdict.known and result.status.is_failure:
            ElementTree.SubElement(test, "skipped", message=f"known: {verdict.known.reason}")
        elif result.status is Status.SKIPPED:
            ElementTree.SubElement(test, "skipped", message="; ".join(result.left_out))
        if result.staged:
            note = f"{result.status}; through the host: {', '.join(result.staged)}"
            ElementTree.SubElement(test, "system-out").text = note
    if report.require_native and report.core:
        test = ElementTree.SubElement(suite, "testcase", classname="core", name="kernels")
        if report.core_without_kernel:
            message = f"no kernel: {', '.join(report.core_without_kernel)}"
            ElementTree.SubElement(test, "failure", message=message)

    suite.set("tests", str(len(suite)))
    suite.set("time", f"{report.seconds:.1f}")
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def to_html(report: Report) -> str:
    operators: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for verdict in report.verdicts:
        record = _record(report, verdict)
        operators[record.pop("operator")].append(record)
    present = {result.case.dtype for result in report.results}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    source = resources.files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        report=report,
        percent=percent,
        data={
            "dtypes": [dtype for dtype in DTYPES if dtype in present],
            "checks": list(Check),
            "statuses": list(Status),
            "operators": sorted(operators.items(), key=lambda item: item[0].strip("_").lower()),
        },
    )
