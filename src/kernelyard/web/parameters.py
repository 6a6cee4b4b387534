"""Query parameters that the API and the pages share."""

from datetime import datetime
from typing import Annotated

from fastapi import Query

from kernelyard import limits

Name = Annotated[str | None, Query(max_length=200)]
Cursor = Annotated[str | None, Query(max_length=500, description="The last page's `nextCursor`.")]
Limit = Annotated[int, Query(ge=1, le=limits.MAX_PAGE_ROWS)]
Page = Annotated[int, Query(ge=1, le=1_000_000)]
HistoryPage = Annotated[int, Query(ge=1, le=1_000_000, alias="historyPage")]
Since = Annotated[datetime | None, Query(description="A time without a zone is UTC.")]
Labels = Annotated[
    list[str] | None, Query(max_length=20, description="`key=value`. A run must have them all.")
]
