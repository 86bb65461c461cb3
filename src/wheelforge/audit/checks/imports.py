"""Does the target's Python have the standard modules that the code imports?"""

from __future__ import annotations

from typing import NamedTuple

from wheelforge.audit.source.conditions import Certainty
from wheelforge.audit.source.outline import Site
from wheelforge.audit.source.review import SourceReview
from wheelforge.audit.stdlib import Absence, absent_modules
from wheelforge.core.findings import Severity

_MUCH_OF_A_PACKAGE = 0.25


class _FailingImport(NamedTuple):
    certainty: Certainty
    at_top_level: bool
    importer: str
    name: str
    site: Site


def check(review: SourceReview) -> None:
    """Each package gets one finding for each module, at the import that most surely fails."""
    modules = review.modules
    absent = absent_modules(review.python, android=review.in_app or not review.platform)
    words = {name.rpartition(".")[2] for name in absent}
    surest: dict[tuple[str, Absence], _FailingImport] = {}
    for module, path in modules.paths.items():
        suspect = not words.isdisjoint(modules.imported_words(module))
        outline = modules.outline(module) if suspect else None
        for imported, site in outline.imports if outline else ():
            parts = imported.split(".")
            name = next((n for n in (parts[0], ".".join(parts[:2])) if n in absent), "")
            if not name or any(name in each.top_names for each in review.everything):
                continue
            if certainty := modules.certainty(module, site):
                found = _FailingImport(certainty, not site.scope, module, name, site)
                key = (review.owners.of(path), absent[name])
                surest[key] = max(surest.get(key, found), found, key=lambda each: each[:2])
    for (_, absence), found in surest.items():
        _flag(review, absence, found)


def _flag(review: SourceReview, absence: Absence, found: _FailingImport) -> None:
    severity: Severity = "note"
    symptom = f"ModuleNotFoundError: No module named '{found.name}'"
    if found.certainty == Certainty.ALWAYS:
        sure = review.platform and not (absence.replaceable and review.incomplete)
        severity, when = "error" if sure else "warning", "as the package is imported"
    elif found.name == "ssl":  # packages guard this one, and then fail at their first request
        severity, when = "warning", "without which there is no HTTPS"
        symptom = "The first HTTPS request fails."
    elif found.certainty < Certainty.LIKELY or not review.platform:
        return
    elif found.at_top_level:
        when = f"so {found.importer} cannot be imported"
        if absence.curable or review.modules.share_broken_by(found.importer) >= _MUCH_OF_A_PACKAGE:
            severity = "warning"
    elif absence.curable:
        when = f"in {found.site.scope}()"
    else:
        return
    review.findings.flag(
        "missing-module",
        review.modules.paths[found.importer],
        f"It imports {found.name}, {when}. {absence.cause}",
        symptom,
        severity=severity,
        remedy=absence.remedy,
        line=found.site.line,
    )
