"""One result: its page, report, media and explanation, and an editor's decision on it."""

import asyncio
import json
from contextlib import suppress
from typing import Literal

from fastapi import Response
from fastapi.responses import FileResponse
from pydantic import BaseModel

from vouchdesk.errors import NotFoundError
from vouchdesk.payload import CHUNK_BYTES
from vouchdesk.results import Role
from vouchdesk_server.gateway import Options
from vouchdesk_server.http.routing import Admitted, Call
from vouchdesk_server.jobs.reviews import Ruling
from vouchdesk_server.uploads import Upload
from vouchdesk_server.web.evidence import Evidence
from vouchdesk_server.web.guard import form_of, router
from vouchdesk_server.web.pages import go_to, page

routes = router(Role.CHECK)
_MOST_MOMENTS = 8


class Deciding(BaseModel):
    decision: Ruling
    note: str = ""
    keep: bool = False


@routes.get("/results/{id}")
def result_page(call: Admitted, id: str) -> Response:
    return _result(call, id, "result")


@routes.get("/results/{id}/report")
def report_page(call: Admitted, id: str) -> Response:
    return _result(call, id, "report")


def _result(call: Call, id: str, template: str) -> Response:
    job = call.gateway.jobs.job(call.caller, id)
    reviews = call.gateway.reviews.of([id])[id]
    evidence = job.checked and Evidence(job.checked)
    facts: dict[str, object] = {
        "job": job,
        "result": job.checked,
        "evidence": evidence,
        "reviews": reviews,
    }
    if job.checked and job.checked.media_type == "text" and job.upload_kept:
        with suppress(NotFoundError):
            facts["text"] = call.gateway.jobs.upload(call.caller, id).read_text("utf-8-sig")
    return page(call.request, template if evidence else "result", **facts)


@routes.get("/results/{id}/explanation")
async def explanation(call: Admitted, id: str) -> Response:
    """A part of the result's page."""
    path = await call.gateway.exhibits.get(call.caller, id, "explanation.json", call.report)
    return await asyncio.to_thread(_explained, call, id, path.read_bytes())


def _explained(call: Call, id: str, kept: bytes) -> Response:
    told, result = json.loads(kept), call.gateway.jobs.job(call.caller, id).checked
    if result is None:
        raise NotFoundError("This file has no result to explain.")
    record = result.provenance.record
    same_original = result.provenance.match and record and record.sha256 == told["original"]
    layers = told["layers"] if same_original and call.caller.may(Role.SIGN) else None
    shared = (each for each in told["timeline"] if len(each["weights"]) > 1)
    moments = sorted(shared, key=lambda each: -each["score"])[:_MOST_MOMENTS]
    facts = {"result": result, "evidence": Evidence(result), "told": told, "layers": layers}
    return page(call.request, "explanation", moments=moments, **facts)


@routes.get("/results/{id}/media/{name}")
async def media(
    call: Admitted,
    id: str,
    name: Literal["thumbnail.jpg", "picture.jpg", "spectrogram.jpg", "clip.mp4", "original"],
) -> Response:
    if name == "original":
        path = await asyncio.to_thread(call.gateway.jobs.upload, call.caller, id)
        # A player goes by the content. Nothing else may show it.
        return FileResponse(path, media_type="application/octet-stream", filename=id)
    path = await call.gateway.exhibits.get(call.caller, id, name, call.report)
    return FileResponse(path, media_type="video/mp4" if name == "clip.mp4" else "image/jpeg")


@routes.post("/results/{id}/decision")
def decide(call: Admitted, id: str) -> Response:
    asked = form_of(call.request, Deciding)
    call.gateway.reviews.add(call.caller, id, asked.decision, asked.note.strip(), asked.keep)
    return go_to(f"/results/{id}")


@routes.post("/results/{id}/again")
async def check_again(call: Admitted, id: str) -> Response:
    """As a new result, with today's model and signed originals."""

    def copy(upload: Upload) -> Options:
        with call.gateway.jobs.upload(call.caller, id).open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                upload.add(chunk)
        job = call.gateway.jobs.job(call.caller, id)
        if job.checked is None:
            return Options(name=job.file)
        as_text = job.checked.media_type == "text"
        return Options(name=job.file, caption=job.checked.caption, as_text=as_text)

    job = await call.gateway.submit(call.caller, lambda upload: asyncio.to_thread(copy, upload))
    return go_to(f"/results/{job.id}")


@routes.post("/results/{id}/delete")
def delete(call: Admitted, id: str) -> Response:
    call.gateway.reviews.delete_with_job(call.caller, id)
    return go_to("/history")
