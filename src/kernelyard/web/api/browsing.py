"""The routes for operations, implementations, projects, records, hardware, models and sources."""

from typing import Annotated, Literal

from fastapi import Query, Request, Response

from kernelyard import limits
from kernelyard.catalog.queries import changes, hardware, records, source_list
from kernelyard.catalog.queries.implementation_detail import (
    ImplementationDetail,
    implementation_detail,
)
from kernelyard.catalog.queries.operation_detail import (
    OperationDetail,
    OperationView,
    operation_detail,
)
from kernelyard.catalog.queries.operation_list import OperationList, list_operations
from kernelyard.catalog.queries.overview import Overview, overview
from kernelyard.catalog.queries.project_detail import ProjectDetail, project_detail
from kernelyard.catalog.queries.run_list import parse_time
from kernelyard.catalog.search import models
from kernelyard.web import parameters as p
from kernelyard.web.api.answers import answer, api_router
from kernelyard.web.site import reading

router = api_router()


@router.get("/operations/{idOrSlug}", response_model=OperationDetail)
def get_operation(
    request: Request,
    reference: p.IdOrSlug,
    workload: p.Name = None,
    cohort: p.Name = None,
    axis: p.Name = None,
    page: p.Page = 1,
    workload_page: p.WorkloadPage = None,
    limit: p.Limit = limits.PAGE_ROWS,
) -> Response:
    """An operation, with the ranking of one group and its scaling over an axis."""
    view = OperationView(
        workload=workload,
        cohort=cohort,
        axis=axis,
        page=page,
        workload_page=workload_page,
        limit=limit,
    )
    with reading(request) as catalog:
        return answer(operation_detail(catalog, reference, view))


@router.get("/operations", response_model=OperationList)
def get_operations(
    request: Request,
    family: p.Name = None,
    tag: p.Name = None,
    page: p.Page = 1,
    limit: Annotated[int | None, Query(ge=1, le=limits.MAX_PAGE_ROWS)] = None,
) -> Response:
    """Every operation, or a page of them if `limit` is given."""
    with reading(request) as catalog:
        return answer(list_operations(catalog, family, tag, page, limit))


@router.get("/implementations/{idOrSlug}", response_model=ImplementationDetail)
def get_implementation(
    request: Request,
    reference: p.IdOrSlug,
    include: Annotated[
        Literal["source"] | None,
        Query(description="Adds a stored solution's whole entry file, as `sourceCode.content`."),
    ] = None,
    page: p.Page = 1,
    limit: p.Limit = limits.PAGE_ROWS,
) -> Response:
    """A kernel's results, source, licence and install recipe."""
    with reading(request) as catalog:
        body = implementation_detail(catalog, reference, page, limit, with_content=bool(include))
    return answer(body)


@router.get("/projects/{slug}", response_model=ProjectDetail)
def get_project(
    request: Request,
    slug: str,
    page: p.Page = 1,
    record_page: p.RecordPage = 1,
    limit: p.Limit = limits.PAGE_ROWS,
) -> Response:
    """A project's implementations and records."""
    with reading(request) as catalog:
        return answer(project_detail(catalog, slug, page, record_page, limit))


@router.get("/records", response_model=records.RecordList)
def get_records(
    request: Request,
    cursor: p.Cursor = None,
    limit: p.Limit = limits.PAGE_ROWS,
    broken: bool = False,
) -> Response:
    """Each group's record, the most recently set first. With `broken`, those that beat another."""
    with reading(request) as catalog:
        return answer(records.list_records(catalog, cursor, limit, broken_only=broken))


@router.get("/feed", response_model=changes.Changes)
def get_feed(request: Request, since: p.Since = None) -> Response:
    """Record breaks, imports and corrections, by default of the last 30 days."""
    with reading(request) as catalog:
        return answer(changes.list_changes(catalog, parse_time(since)))


@router.get("/hardware", response_model=hardware.HardwareList)
def get_hardware_list(request: Request) -> Response:
    """The devices that have runs."""
    with reading(request) as catalog:
        return answer(hardware.list_hardware(catalog))


@router.get("/hardware/{slug}", response_model=hardware.HardwareDetail)
def get_hardware(
    request: Request, slug: str, page: p.Page = 1, limit: p.Limit = limits.PAGE_ROWS
) -> Response:
    """The operations measured on one device."""
    with reading(request) as catalog:
        return answer(hardware.hardware_detail(catalog, slug, page, limit))


@router.get("/models", response_model=models.ModelList)
def get_models(request: Request) -> Response:
    """The models that operations are tagged with, and those with serving results."""
    with reading(request) as catalog:
        return answer(models.list_models(catalog))


@router.get("/models/{slug}", response_model=models.ModelDetail)
def get_model(
    request: Request,
    slug: str,
    gpu: p.Name = None,
    page: p.Page = 1,
    limit: p.Limit = limits.PAGE_ROWS,
) -> Response:
    """A model's operations, each with its leading kernel on one device."""
    with reading(request) as catalog:
        return answer(models.model_detail(catalog, slug, gpu, page, limit))


@router.get("/sources", response_model=source_list.SourceList)
def get_sources(request: Request) -> Response:
    """Where runs come from, with credit and terms."""
    with reading(request) as catalog:
        return answer(source_list.list_sources(catalog))


@router.get("/coverage", response_model=source_list.Coverage)
def get_coverage(request: Request) -> Response:
    """The sources, and ranked runs by family and device."""
    with reading(request) as catalog:
        return answer(source_list.coverage(catalog))


@router.get("/overview", response_model=Overview)
def get_overview(request: Request) -> Response:
    """What the home page shows."""
    with reading(request) as catalog:
        return answer(overview(catalog))
