"""How far a result can be checked, derived from facts that no submitter can simply claim."""

from functools import lru_cache
from typing import Literal, get_args

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from kernelyard.manifest.run_specs import RunSpec
from kernelyard.manifest.software_specs import ImplementationSpec, Licensing

EvidenceLevel = Literal["reported", "reproducible", "verified", "replicated"]
STRENGTH: dict[str, int] = {level: n for n, level in enumerate(get_args(EvidenceLevel))}

PERMISSIVE_LICENSES = frozenset(
    {"Apache-2.0", "MIT", "BSD-2-Clause", "BSD-3-Clause", "ISC", "Zlib", "BSL-1.0"}
)


def evidence_level(
    *, source_available: bool, raw_evidence: bool, reproduced: bool, replications: int
) -> EvidenceLevel:
    if replications >= 2:
        return "replicated"
    if reproduced:
        return "verified"
    return "reproducible" if source_available and raw_evidence else "reported"


def has_source(implementation: ImplementationSpec) -> bool:
    return "repository" in implementation["projectRevision"] or "source" in implementation


def has_raw_evidence(run: RunSpec) -> bool:
    evidence = run.get("evidence", {})
    return "rawSamples" in run.get("timing", ()) or "rawSamples" in evidence or "logs" in evidence


def concluded_license(licensing: Licensing) -> str | None:
    """A valid SPDX expression, or None."""
    return _spdx(licensing.get("concluded", licensing.get("declared", "")).strip())


@lru_cache(maxsize=256)
def _spdx(expression: str) -> str | None:
    try:
        canonical = canonicalize_license_expression(expression)
    except InvalidLicenseExpression:
        return None
    return (
        canonical
        if canonical.lower() == expression.lower() and " " not in canonical
        else expression
    )


def undeployable_reasons(
    *, source_available: bool, installable: bool, license: str | None
) -> list[str]:
    checks = (
        ("NO_PUBLIC_SOURCE", source_available),
        ("NO_INSTALL_RECIPE", installable),
        ("LICENSE_UNKNOWN", license is not None),
    )
    return [reason for reason, holds in checks if not holds]
